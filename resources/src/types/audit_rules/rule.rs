//! Audit rules, in one form for what people write and what `auditctl -l` prints.

use std::collections::BTreeSet;

use crate::common;
use crate::types::mount::fstab::is_below;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    #[error("`{word}` is not an option of auditctl; is there a stray space before it?")]
    StrayWord { word: String },
    #[error("`{option}` needs a value")]
    NoValue { option: String },
    #[error("`{option} {value}` is wrong: expected {expected}")]
    BadValue { option: String, value: String, expected: &'static str },
    #[error("a rule starts with `-w` or `-a`, or is one setting such as `-b 8192`")]
    NoSubject,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rule {
    /// A comment, or an order to the loader that leaves nothing to find in the kernel.
    Inert,
    /// A number, by the name that `auditctl -s` gives it.
    Setting {
        name: &'static str,
        value: u64,
    },
    Filter(Filter),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    /// The action and the list, such as `always,exit`.
    pub list: String,
    /// Empty for all of them.
    pub syscalls: BTreeSet<String>,
    /// Conditions and keys, such as `auid>=1000`.
    pub fields: BTreeSet<String>,
}

const SETTINGS: [(&str, &str); 5] = [
    ("-b", "backlog_limit"),
    ("-e", "enabled"),
    ("-f", "failure"),
    ("-r", "rate_limit"),
    ("--backlog_wait_time", "backlog_wait_time"),
];

/// Names that auditctl prints for numbers: the first number, and the names from there on.
const ERRORS: [(u32, &str); 1] = [(
    1,
    "EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT ENOTBLK EBUSY EEXIST \
     EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG ENOSPC ESPIPE EROFS EMLINK EPIPE",
)];
const RECORD_TYPES: [(u32, &str); 6] = [
    (
        1100,
        "USER_AUTH USER_ACCT USER_MGMT CRED_ACQ CRED_DISP USER_START USER_END USER_AVC USER_CHAUTHTOK USER_ERR \
         CRED_REFR USYS_CONFIG USER_LOGIN USER_LOGOUT ADD_USER DEL_USER ADD_GROUP DEL_GROUP",
    ),
    (1130, "SERVICE_START SERVICE_STOP"),
    (1300, "SYSCALL - PATH IPC SOCKETCALL CONFIG_CHANGE SOCKADDR CWD - EXECVE"),
    (
        1320,
        "EOE BPRM_FCAPS CAPSET MMAP NETFILTER_PKT NETFILTER_CFG SECCOMP PROCTITLE FEATURE_CHANGE - KERN_MODULE \
         FANOTIFY TIME_INJOFFSET TIME_ADJNTPVAL BPF",
    ),
    (1400, "AVC"),
    (2404, "CRYPTO_KEY_USER CRYPTO_FAILURE_USER CRYPTO_REPLAY_USER CRYPTO_SESSION"),
];

/// And numbers that it prints for names.
const FILE_TYPES: [(&str, u32); 7] = [
    ("fifo", 0o1),
    ("character", 0o2),
    ("dir", 0o4),
    ("block", 0o6),
    ("file", 0o10),
    ("link", 0o12),
    ("socket", 0o14),
];

fn name_of(number: &str, names: &[(u32, &'static str)]) -> Option<&'static str> {
    let number: u32 = number.parse().ok()?;
    let name =
        names.iter().find_map(|(first, names)| names.split(' ').nth(number.checked_sub(*first)? as usize));
    name.filter(|name| *name != "-")
}

impl Rule {
    pub fn parse(line: &str) -> Result<Self, RuleError> {
        let words: Vec<_> = line.split_whitespace().collect();
        match words[..] {
            [] | ["-D" | "-c" | "-i"] => return Ok(Self::Inert),
            [first, ..] if first.starts_with('#') => return Ok(Self::Inert),
            ["--loginuid-immutable"] => return Ok(Self::Setting { name: "loginuid_immutable", value: 1 }),
            [option, value] => {
                if let Some((_, name)) = SETTINGS.iter().find(|(known, _)| *known == option) {
                    let (most, expected) = match option {
                        "-e" | "-f" => (2, "0, 1 or 2"),
                        _ => (u32::MAX.into(), "a number"),
                    };
                    let number = value.parse().ok().filter(|number| *number <= most);
                    return Ok(Self::Setting {
                        name,
                        value: number.ok_or_else(|| bad(option, value, expected))?,
                    });
                }
            }
            _ => {}
        }
        Filter::parse(&words).map(Self::Filter)
    }
}

fn bad(option: &str, value: &str, expected: &'static str) -> RuleError {
    RuleError::BadValue { option: option.into(), value: value.into(), expected }
}

impl Filter {
    fn parse(words: &[&str]) -> Result<Self, RuleError> {
        let mut filter = Self::default();
        for pair in words.chunks(2) {
            let option = pair[0];
            if SETTINGS.iter().any(|(known, _)| *known == option) {
                return Err(RuleError::NoSubject);
            }
            if !["-a", "-A", "-w", "-p", "-k", "-S", "-F", "-C"].contains(&option) {
                return Err(RuleError::StrayWord { word: option.into() });
            }
            let value = pair.get(1).ok_or_else(|| RuleError::NoValue { option: option.into() })?;
            filter.add(option, value).map_err(|expected| bad(option, value, expected))?;
        }
        if filter.list.is_empty() {
            return Err(RuleError::NoSubject);
        }
        if words.contains(&"-w") && !filter.has_field("perm=") {
            filter.fields.insert("perm=rwxa".into());
        }
        // Newer versions list the calls that a permission stands for.
        if filter.syscalls.contains("all") || filter.has_field("perm=") {
            filter.syscalls.clear();
        }
        Ok(filter)
    }

    /// Whether this rule, when it comes first, keeps `other` from recording one of its system calls at all. One that
    /// has a condition of its own, such as a program, only makes an exception.
    pub fn silences(&self, other: &Self) -> bool {
        if other.list != "always,exit" {
            return false;
        }
        if self.list.ends_with(",exclude") {
            return self.fields.iter().eq(["msgtype=SYSCALL"]);
        }
        let shares_calls = self.syscalls.is_empty() || !self.syscalls.is_disjoint(&other.syscalls);
        let is_implied = |field: &String| match field.split_once('=') {
            _ if other.fields.contains(field) => true,
            Some(("key", _)) => true,
            Some(("arch", "b64")) => !other.has_field("arch"),
            Some(("path", folder)) => other.value_of("path=").is_some_and(|path| is_below(path, folder)),
            Some(("perm", letters)) => {
                other.value_of("perm=").is_some_and(|own| own.contains(|c| letters.contains(c)))
            }
            _ => false,
        };
        self.list == "never,exit" && shares_calls && self.fields.iter().all(is_implied)
    }

    /// `start` is a field's name and operator.
    pub fn value_of(&self, start: &str) -> Option<&str> {
        self.fields.iter().find_map(|field| field.strip_prefix(start))
    }

    fn has_field(&self, start: &str) -> bool {
        self.fields.iter().any(|field| field.starts_with(start))
    }

    fn add(&mut self, option: &str, value: &str) -> Result<(), &'static str> {
        let field = match option {
            "-a" | "-A" => {
                let is_action = |word| matches!(word, "always" | "never");
                let is_list =
                    |word| matches!(word, "exit" | "task" | "user" | "exclude" | "filesystem" | "io_uring");
                self.list = match value.split_once(',') {
                    Some((action, list)) | Some((list, action)) if is_action(action) && is_list(list) => {
                        format!("{action},{list}")
                    }
                    _ => return Err("an action and a list, such as `always,exit`"),
                };
                return Ok(());
            }
            "-S" if value.split(',').all(|call| common::is_plain_name(call, "_")) => {
                self.syscalls.extend(value.split(',').map(str::to_owned));
                return Ok(());
            }
            "-S" => return Err("names of system calls, with commas and no spaces between them"),
            "-w" => {
                self.list = "always,exit".into();
                field("path", "=", value)?
            }
            "-p" => field("perm", "=", value)?,
            "-k" => field("key", "=", value)?,
            _ => {
                let is_operator = |c| "=!<>&".contains(c);
                let expected = "a field, an operator and a value, with no spaces between them";
                let (name, rest) = value.split_at(value.find(is_operator).ok_or(expected)?);
                let (operator, operand) = rest.split_at(rest.find(|c| !is_operator(c)).ok_or(expected)?);
                if name.is_empty() || !["=", "!=", "<", ">", "<=", ">=", "&", "&="].contains(&operator) {
                    return Err(expected);
                }
                match option {
                    "-C" => format!("{}{operator}{}", name.min(operand), name.max(operand)),
                    _ => field(name, operator, operand)?,
                }
            }
        };
        self.fields.insert(field);
        Ok(())
    }
}

fn field(name: &str, operator: &str, value: &str) -> Result<String, &'static str> {
    let is_id = name.ends_with("uid") || name.ends_with("gid") || name == "sessionid";
    let name = match name {
        // A watch is listed as either, depending on what is at the path.
        "dir" => "path",
        "loginuid" => "auid",
        other => other,
    };
    let value = match (name, value) {
        ("path", path) if !path.starts_with('/') => return Err("an absolute path"),
        ("path", path) => format!("/{}", path.trim_matches('/')),
        ("perm", letters) if !letters.chars().all(|c| "rwxa".contains(c)) => {
            return Err("letters among `rwxa`");
        }
        ("perm", letters) => "rwxa".chars().filter(|c| letters.contains(*c)).collect(),
        ("arch", "x86_64" | "aarch64") => "b64".into(),
        ("arch", "i386" | "i686") => "b32".into(),
        ("arch", other) if !common::is_plain_name(other, "_") || other == "b" => {
            return Err("`b32` or `b64`");
        }
        ("exit", "-") => return Err("a number or an error's name, such as `-EACCES`"),
        ("exit", code) => match code.strip_prefix('-').and_then(|number| name_of(number, &ERRORS)) {
            Some(name) => format!("-{name}"),
            None => code.into(),
        },
        ("msgtype", kind) => name_of(kind, &RECORD_TYPES).unwrap_or(kind).to_ascii_uppercase(),
        ("filetype", kind) => match FILE_TYPES.iter().find(|(name, _)| *name == kind) {
            Some((_, bits)) => (bits << 12).to_string(),
            None => kind.into(),
        },
        ("a0" | "a1" | "a2" | "a3", number) => {
            let parsed = match number.strip_prefix("0x") {
                Some(hex) => u64::from_str_radix(hex, 16),
                None => u64::from_str_radix(number, if number.starts_with('0') { 8 } else { 10 }),
            };
            parsed.map_or_else(|_| number.into(), |number| number.to_string())
        }
        (_, "unset" | "4294967295") if is_id => "-1".into(),
        (_, "root") if is_id => "0".into(),
        (_, other) => other.into(),
    };
    Ok(format!("{name}{operator}{value}"))
}
