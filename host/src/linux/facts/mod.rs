//! The facts that expressions can read.

mod azure;
mod disks;
mod network;

use std::collections::BTreeMap;

use dscc_model::{Source, Value, scalars};

use crate::machine::{FileKind, names};
use crate::shadow::{self, Shadow};
use crate::{Error, Machine, Program, Result, mounts, packages};

const LARGEST_CONTENT: u64 = 1 << 20;

pub fn read(machine: &Machine, source: Source, argument: &str) -> Result<Value> {
    let read = || match source {
        Source::Os => os(machine),
        Source::Arch => Ok((*rustix::system::uname().machine().to_string_lossy()).into()),
        Source::Hostname => Ok((*rustix::system::uname().nodename().to_string_lossy()).into()),
        Source::Cpu => cpu(machine),
        Source::Fqdn => network::full_name(machine, &rustix::system::uname().nodename().to_string_lossy()),
        Source::Address => network::main_address(machine),
        Source::Addresses => network::addresses(machine),
        Source::Listeners => listeners(machine),
        Source::Memory => memory(machine),
        Source::Kernel => Ok((*rustix::system::uname().release().to_string_lossy()).into()),
        Source::Virtualization => virtualization(machine),
        Source::Azure => azure::fact(machine),
        Source::Passwords => passwords(machine),
        Source::PasswordAges => password_ages(machine),
        Source::Users => users(machine),
        Source::Groups => groups(machine),
        Source::UidMin => uid_min(machine),
        Source::File => file(machine, argument),
        Source::Glob => glob(machine, argument),
        Source::Mounts => mounts::fact(machine),
        Source::Packages => packages::fact(machine),
        Source::PrivilegedPrograms => disks::privileged_programs(machine),
        Source::LoosePaths => disks::loose_paths(machine),
        Source::WindowsRelease | Source::Domain | Source::RebootPending => {
            Err(Error::new(format!("`{}` cannot be read on Linux", source.name())))
        }
        Source::SecretFile | Source::SecretKeyVault => Err(Error::new("a secret is not a fact")),
    };
    machine.cached(&format!("{} {argument}", source.name()), read).map(|value| Value::clone(&value))
}

fn os(machine: &Machine) -> Result<Value> {
    let text = match machine.read_text("/etc/os-release")? {
        Some(text) => text,
        None => machine
            .read_text("/usr/lib/os-release")?
            .ok_or_else(|| Error::new("there is no os-release file"))?,
    };
    let fields: BTreeMap<_, _> = text.lines().filter_map(|line| line.trim().split_once('=')).collect();
    let field = |name| fields.get(name).map_or("", |value| value.trim_matches(['"', '\'']));
    let family = |id| match id {
        "debian" | "ubuntu" => Some("debian"),
        "rhel" | "fedora" | "centos" | "amzn" | "ol" => Some("redhat"),
        "suse" | "sles" | "opensuse" => Some("suse"),
        "azurelinux" | "mariner" => Some("azurelinux"),
        _ => None,
    };
    let id = field("ID");
    let family = [id].into_iter().chain(field("ID_LIKE").split_whitespace()).find_map(family).unwrap_or(id);
    let facts = [
        ("id", id),
        ("family", family),
        ("version", field("VERSION_ID")),
        ("codename", field("VERSION_CODENAME")),
    ];
    Ok(Value::map(facts.map(|(name, text)| (name, text.into()))))
}

fn cpu(machine: &Machine) -> Result<Value> {
    let text = machine.read_text("/proc/cpuinfo")?.ok_or_else(|| Error::new("/proc is not mounted"))?;
    let fields = || {
        text.lines().filter_map(|line| line.split_once(':')).map(|(name, text)| (name.trim(), text.trim()))
    };
    let first =
        |names: [&str; 2]| fields().find(|(name, _)| names.contains(name)).map_or("", |(_, text)| text);
    Ok(Value::map([
        ("count", Value::Int(fields().filter(|(name, _)| *name == "processor").count() as i64)),
        ("vendor", first(["vendor_id", "CPU implementer"]).into()),
        ("model", first(["model name", "CPU part"]).into()),
        ("flags", Value::list(first(["flags", "Features"]).split_whitespace())),
    ]))
}

fn memory(machine: &Machine) -> Result<Value> {
    let text = machine.read_text("/proc/meminfo")?.ok_or_else(|| Error::new("/proc is not mounted"))?;
    let mebibytes = |name: &str| {
        let rest = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        let kibibytes = rest.and_then(|rest| rest.split_whitespace().next()?.parse::<i64>().ok());
        kibibytes
            .map(|it| Value::Int(it >> 10))
            .ok_or_else(|| Error::new(format!("/proc/meminfo has no {name}")))
    };
    Ok(Value::map([("total_mb", mebibytes("MemTotal")?), ("swap_mb", mebibytes("SwapTotal")?)]))
}

fn virtualization(machine: &Machine) -> Result<Value> {
    let described = |kind: &str, name: &str| Value::map([("kind", kind.into()), ("name", name.into())]);
    for kind in ["container", "vm"] {
        let output = machine.ask(Program::new("systemd-detect-virt").arg(format!("--{kind}")))?;
        // It fails both when it finds none and when it cannot tell, but prints this word only for the first.
        if output.stdout.trim() != "none" {
            return Ok(described(kind, output.checked()?.stdout.trim()));
        }
    }
    Ok(described("none", "none"))
}

fn passwords(machine: &Machine) -> Result<Value> {
    let shadow = Shadow::read(machine)?;
    // Of two accounts with one name, the first counts.
    Ok(Value::map(machine.users()?.iter().rev().map(|user| {
        let state = match shadow.of(user) {
            password if password.is_usable() => "set",
            password if password.field.is_empty() => "empty",
            _ => "locked",
        };
        (user.name.as_str(), state.into())
    })))
}

fn password_ages(machine: &Machine) -> Result<Value> {
    let shadow = Shadow::read(machine)?;
    Ok(Value::map(machine.users()?.iter().rev().map(|user| {
        let password = shadow.of(user);
        let age = match password.changed {
            None | Some(0) => Value::Null,
            Some(day) => Value::Int(shadow::today() - day),
        };
        let limit = |days: Option<i64>| Value::Int(days.unwrap_or(-1));
        let ageing = Value::map([
            ("age_days", age),
            ("min_days", limit(password.min_days)),
            ("max_days", limit(password.max_days)),
            ("warn_days", limit(password.warn_days)),
            ("inactive_days", limit(password.inactive_days)),
        ]);
        (user.name.as_str(), ageing)
    })))
}

fn listeners(machine: &Machine) -> Result<Value> {
    Ok(Value::list(machine.listening_addresses()?.iter().map(|address| {
        Value::map([
            ("address", address.ip().to_string().into()),
            ("port", Value::Int(address.port().into())),
        ])
    })))
}

fn users(machine: &Machine) -> Result<Value> {
    Ok(Value::list(machine.users()?.iter().map(|user| {
        Value::map([
            ("name", user.name.as_str().into()),
            ("uid", user.uid.into()),
            ("gid", user.gid.into()),
            ("home", user.home.as_str().into()),
            ("shell", user.shell.as_str().into()),
        ])
    })))
}

fn groups(machine: &Machine) -> Result<Value> {
    Ok(Value::list(machine.groups()?.iter().map(|group| {
        let members = Value::list(group.members.iter().map(String::as_str));
        Value::map([("name", group.name.as_str().into()), ("gid", group.gid.into()), ("members", members)])
    })))
}

fn uid_min(machine: &Machine) -> Result<Value> {
    const SHADOW_DEFAULT: i64 = 1000;
    let text = machine.read_text("/etc/login.defs")?.unwrap_or_default();
    let mut settings = text.lines().filter_map(|line| line.trim().split_once(char::is_whitespace));
    let Some((_, number)) = settings.rfind(|(name, _)| *name == "UID_MIN") else {
        return Ok(SHADOW_DEFAULT.into());
    };
    number
        .trim()
        .parse()
        .map(Value::Int)
        .map_err(|_| Error::new("UID_MIN in /etc/login.defs is not a number"))
}

fn file(machine: &Machine, path: &str) -> Result<Value> {
    let Some(found) = machine.stat(path)? else { return Ok(Value::map([("exists", false.into())])) };
    let kind =
        if matches!(found.kind, FileKind::File | FileKind::Directory) { found.kind.word() } else { "other" };
    let mut fields = vec![
        ("exists", true.into()),
        ("kind", kind.into()),
        ("mode", scalars::mode_text(found.mode).into()),
        ("owner", machine.user_name(found.uid).into()),
        ("group", machine.group_name(found.gid).into()),
        ("size", Value::Int(found.size as i64)),
    ];
    if found.kind == FileKind::File {
        let content = content(machine, path, found.size);
        // Null would say that the file holds nothing, and so pass a search for what it must not hold.
        fields.push((
            "content",
            content.map_or_else(|cause| Value::Unreadable(cause.to_string().into()), Value::from),
        ));
    }
    Ok(Value::map(fields))
}

fn content(machine: &Machine, path: &str, size: u64) -> Result<String> {
    let bytes = if size <= LARGEST_CONTENT { machine.read(path)? } else { None };
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    text.ok_or_else(|| Error::new(format!("the `content` of {path} is not UTF-8 text of up to 1 MiB")))
}

/// A value may be handed to a program, which would take a stand-in for part of the name.
fn glob(machine: &Machine, pattern: &str) -> Result<Value> {
    let paths = machine.glob(pattern)?;
    match paths.iter().find(|path| names::has_raw_bytes(path)) {
        Some(path) => Err(Error::new(format!("the name of {} is not UTF-8", names::shown(path)))),
        None => Ok(Value::list(paths)),
    }
}
