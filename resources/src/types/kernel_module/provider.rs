//! Tests and sets a `KernelModule`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use dscc_host::{Error, Machine, Program, Result, Writer};
use dscc_model::Findings;

use super::{BLOCKS_FILE, BOOT_FILE, KernelModule, PARAMETERS_FILE, module_name};
use crate::linux::drop_ins::Origin;
use crate::linux::provider::{self, Provider};
use crate::linux::{drop_ins, files};

type Desired<'a> = provider::Desired<'a, KernelModule<'a>>;

impl<'a> Provider<'a> for KernelModule<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let name = module_name(desired.name);
        let (presence, setup) = (presence(machine, &name)?, Setup::of(machine, &name)?);
        if is_to_be_blocked(desired) {
            test_blocked(&name, presence, &setup, findings);
            return Ok(());
        }
        test_loaded(&name, presence, &setup, findings);
        for (parameter, value) in desired.parameters.into_iter().flatten() {
            test_parameter(
                machine,
                (&name, presence, &setup),
                (&module_name(parameter), &value.to_text()),
                findings,
            )?;
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        let name = module_name(desired.name);
        let (presence, setup) = (presence(writer, &name)?, Setup::of(writer, &name)?);
        let is_about =
            |line: &str, at| line.split_whitespace().nth(at).is_some_and(|word| module_name(word) == name);
        let is_block = |line: &str| {
            matches!(line.split_whitespace().next(), Some("install" | "blacklist")) && is_about(line, 1)
        };
        let modprobe =
            |options: &[&str]| writer.run(Program::new("modprobe").args(options).arg(&name))?.checked();

        if is_to_be_blocked(desired) {
            if !setup.is_blocked() {
                let block = [format!("install {name} /bin/false"), format!("blacklist {name}")];
                drop_ins::replace_lines(writer, BLOCKS_FILE, is_block, &block)?;
            }
            drop_ins::replace_lines(writer, BOOT_FILE, |line| is_about(line, 0), &[])?;
            if presence == (Presence::Loaded { is_in_use: false }) {
                if let Some(origin) = &setup.alias {
                    return Err(Error::new(format!(
                        "{origin} makes {name} an alias, so modprobe would unload another module; remove that \
                         line, or reboot"
                    )));
                }
                modprobe(&["--remove"])?;
            }
            return Ok(());
        }
        let touched = [BLOCKS_FILE, PARAMETERS_FILE].map(String::from);
        files::or_restore(writer, &touched, || {
            drop_ins::replace_lines(writer, BLOCKS_FILE, is_block, &[])?;
            for (parameter, value) in desired.parameters.into_iter().flatten() {
                save_parameter(writer, &name, &module_name(parameter), &value.to_text())?;
            }
            if presence == Presence::Absent { modprobe(&[]).map(drop) } else { Ok(()) }
        })?;
        if setup.loaded_by.is_none() && presence != Presence::BuiltIn {
            drop_ins::replace_lines(
                writer,
                BOOT_FILE,
                |line| is_about(line, 0),
                std::slice::from_ref(&name),
            )?;
        }
        Ok(())
    }
}

/// A line that also sets other parameters stays, and loses to a new one at the end.
fn save_parameter(writer: &Writer, name: &str, parameter: &str, value: &str) -> Result<()> {
    let start = format!("options {name} {parameter}=");
    let is_ours =
        |line: &str| line.strip_prefix(&start).is_some_and(|rest| !rest.trim_end().contains([' ', '\t']));
    let line = [format!("{start}{value}")];
    drop_ins::replace_lines(writer, PARAMETERS_FILE, is_ours, &line)?;
    let setup = Setup::of(writer, name)?;
    if setup.parameters.get(parameter).is_some_and(|(at, saved)| at.path == PARAMETERS_FILE && saved != value)
    {
        drop_ins::replace_lines(writer, PARAMETERS_FILE, is_ours, &[])?;
        drop_ins::replace_lines(writer, PARAMETERS_FILE, is_ours, &line)?;
    }
    Ok(())
}

fn is_to_be_blocked(desired: &Desired) -> bool {
    desired.state == "blocked"
}

fn test_blocked(name: &str, presence: Presence, setup: &Setup, findings: &mut Findings) {
    let live = findings.state(name, presence == Presence::Absent, presence.words(), "blocked").now();
    match presence {
        Presence::Loaded { is_in_use: true } => {
            live.needing_reboot("it is in use, so a reboot is needed to unload it")
        }
        Presence::BuiltIn => live.unfixable().remarking("it cannot be blocked"),
        _ => live,
    };
    match (&setup.install, setup.refused_by()) {
        (_, Some(origin)) if setup.is_blocked() => {
            findings.state(name, true, "blocked", "blocked").set_by(origin)
        }
        (_, Some(_)) => findings.state(name, false, "not on the deny list", "a `blacklist` line"),
        (Some((origin, _)), None) if is_before(origin, BLOCKS_FILE) => findings
            .state(name, false, "loadable", "blocked")
            .set_by(origin)
            .unfixable()
            .remarking(format!("that line comes before {BLOCKS_FILE}")),
        _ => findings.state(name, false, "loadable", "an `install` command that refuses"),
    }
    .at_boot();
}

fn test_loaded(name: &str, presence: Presence, setup: &Setup, findings: &mut Findings) {
    if presence == Presence::BuiltIn {
        findings.state(name, true, presence.words(), "loaded").now().tolerated();
        return;
    }
    let mut blockers = setup.refused_by().into_iter().chain(&setup.denied_by).peekable();
    let is_blocked = blockers.peek().is_some();
    if let Some(origin) = blockers.find(|origin| origin.path != BLOCKS_FILE) {
        findings.state(name, false, "blocked", "loaded").at_boot().set_by(origin).unfixable();
        return;
    }
    findings.state(name, presence != Presence::Absent, presence.words(), "loaded").now();
    match &setup.loaded_by {
        Some(origin) if !is_blocked => findings.state(name, true, "loaded", "loaded").set_by(origin),
        _ => findings.state(name, false, "not loaded", "loaded"),
    }
    .at_boot();
}

fn test_parameter(
    machine: &Machine,
    (name, presence, setup): (&str, Presence, &Setup),
    (parameter, wanted): (&str, &str),
    findings: &mut Findings,
) -> Result<()> {
    let object = format!("{name}.{parameter}");
    let plain = |value: &str| match value.trim() {
        "Y" | "y" => "1".to_owned(),
        "N" | "n" => "0".to_owned(),
        other => other.to_owned(),
    };
    if let Some(live) = machine.read_text(&format!("/sys/module/{name}/parameters/{parameter}"))? {
        let passes = plain(&live) == plain(wanted);
        let finding = findings
            .judge(&object, "value", passes, live.trim().to_owned(), wanted.to_owned())
            .now()
            .coded("parameters");
        if presence != Presence::BuiltIn {
            finding.needing_reboot("a reboot is needed to load the module anew");
        } else if !passes {
            finding.unfixable().remarking("it takes a kernel argument");
        }
    } else if presence == Presence::BuiltIn {
        return Err(Error::new(format!("the kernel does not show {object}")));
    }
    if presence != Presence::BuiltIn {
        let saved = setup.parameters.get(parameter);
        let passes = saved.is_some_and(|(_, value)| plain(value) == plain(wanted));
        let finding = findings
            .judge(&object, "value", passes, saved.map(|(_, value)| value.clone()), wanted.to_owned())
            .at_boot()
            .coded("parameters");
        if let Some((origin, _)) = saved {
            finding.set_by(origin);
            if origin.path != PARAMETERS_FILE && !is_before(origin, PARAMETERS_FILE) {
                finding.unfixable();
            }
        }
    }
    Ok(())
}

fn is_before(origin: &Origin, own_file: &str) -> bool {
    origin.path.rsplit('/').next() < own_file.rsplit('/').next()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Absent,
    Loaded { is_in_use: bool },
    BuiltIn,
}

impl Presence {
    fn words(self) -> &'static str {
        match self {
            Self::Absent => "not loaded",
            Self::Loaded { .. } => "loaded",
            Self::BuiltIn => "built into this kernel",
        }
    }
}

fn presence(machine: &Machine, name: &str) -> Result<Presence> {
    let folder = format!("/sys/module/{name}");
    if machine.exists(&format!("{folder}/initstate"))? {
        // A kernel that cannot unload modules shows no count.
        let users = machine.read_text(&format!("{folder}/refcnt"))?;
        return Ok(Presence::Loaded { is_in_use: users.is_none_or(|count| count.trim() != "0") });
    }
    if !machine.exists("/sys/module")? {
        return Err(Error::new("/sys is not mounted"));
    }
    let built_in = machine.cached("modules.builtin", || {
        let release = rustix::system::uname().release().to_string_lossy().into_owned();
        let list = machine.read_text(&format!("/lib/modules/{release}/modules.builtin"))?.unwrap_or_default();
        let names = list.lines().filter_map(|path| path.rsplit('/').next()?.strip_suffix(".ko"));
        Ok(names.map(module_name).collect::<HashSet<_>>())
    })?;
    Ok(if built_in.contains(name) || machine.exists(&folder)? { Presence::BuiltIn } else { Presence::Absent })
}

/// What the files say about one module.
#[derive(Clone, Default)]
struct Setup {
    install: Option<(Origin, String)>,
    denied_by: Vec<Origin>,
    parameters: HashMap<String, (Origin, String)>,
    loaded_by: Option<Origin>,
    /// The line by which modprobe takes this name for another module's.
    alias: Option<Origin>,
}

impl Setup {
    fn of(machine: &Machine, name: &str) -> Result<Self> {
        Ok(Self::all(machine)?.get(name).cloned().unwrap_or_default())
    }

    fn all(machine: &Machine) -> Result<Rc<HashMap<String, Self>>> {
        machine.cached("", || {
            let mut all: HashMap<String, Self> = HashMap::new();
            let mut lines =
                drop_ins::directives(machine, &drop_ins::drop_ins(machine, "modprobe.d")?)?.into_iter();
            while let Some((origin, mut line)) = lines.next() {
                while line.ends_with('\\') {
                    line.pop();
                    line.extend(lines.next().map(|(_, next)| format!(" {next}")));
                }
                if let [command, name, rest @ ..] = &line.split_whitespace().collect::<Vec<_>>()[..] {
                    all.entry(module_name(name)).or_default().add(command, rest, origin);
                }
            }
            for (origin, name) in
                drop_ins::directives(machine, &drop_ins::drop_ins(machine, "modules-load.d")?)?
            {
                all.entry(module_name(&name)).or_default().loaded_by = Some(origin);
            }
            Ok(all)
        })
    }

    fn add(&mut self, command: &str, words: &[&str], origin: Origin) {
        match command {
            "install" if !words.is_empty() => drop(self.install.get_or_insert((origin, words.join(" ")))),
            "alias" => self.alias = Some(origin),
            "blacklist" => self.denied_by.push(origin),
            "options" => {
                for (name, value) in words.iter().map(|word| word.split_once('=').unwrap_or((word, "1"))) {
                    self.parameters.insert(module_name(name), (origin.clone(), value.into()));
                }
            }
            _ => {}
        }
    }

    /// The `install` command that does nothing in place of loading it.
    fn refused_by(&self) -> Option<&Origin> {
        let (origin, command) = self.install.as_ref()?;
        let program = command.split(" #").next()?.trim_start_matches("/usr").trim_start_matches("/bin/");
        matches!(program, "false" | "true").then_some(origin)
    }

    fn is_blocked(&self) -> bool {
        self.refused_by().is_some() && !self.denied_by.is_empty()
    }
}
