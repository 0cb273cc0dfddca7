//! The facts and secrets that an expression can read on a machine.

use serde::{Deserialize, Serialize};

use crate::Type;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Os,
    Arch,
    Hostname,
    Cpu,
    Users,
    Groups,
    UidMin,
    Mounts,
    Packages,
    PrivilegedPrograms,
    File,
    Glob,
    SecretFile,
    SecretKeyVault,
}

impl Source {
    pub const ALL: [Self; 14] = [
        Self::Os,
        Self::Arch,
        Self::Hostname,
        Self::Cpu,
        Self::Users,
        Self::Groups,
        Self::UidMin,
        Self::Mounts,
        Self::Packages,
        Self::PrivilegedPrograms,
        Self::File,
        Self::Glob,
        Self::SecretFile,
        Self::SecretKeyVault,
    ];

    /// As written in source, such as `fact.os`.
    pub fn name(self) -> &'static str {
        self.wording().0
    }

    pub fn doc(self) -> &'static str {
        self.wording().1
    }

    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Os => (
                "fact.os",
                "The distribution, from os-release. `family` is `debian`, `redhat`, `suse`, `azurelinux`, or else the id.",
            ),
            Self::Arch => ("fact.arch", "The processor's architecture, such as `x86_64` or `aarch64`."),
            Self::Hostname => ("fact.hostname", "The kernel's name for the machine."),
            Self::Cpu => {
                ("fact.cpu", "How many processors there are, their maker and model, and their feature flags.")
            }
            Self::Users => ("fact.users", "The local accounts, in the order of /etc/passwd."),
            Self::Groups => ("fact.groups", "The local groups, in the order of /etc/group."),
            Self::UidMin => ("fact.uid_min", "The lowest id of a person's account: UID_MIN in login.defs."),
            Self::Mounts => ("fact.mounts", "What is mounted now."),
            Self::Packages => ("fact.packages", "The version of each installed package, by name."),
            Self::PrivilegedPrograms => (
                "fact.privileged_programs",
                "Every setuid or setgid file on the local filesystems that honour those bits. It walks them all, so it is slow.",
            ),
            Self::File => (
                "fact.file",
                "What is at a path, following links. Only `exists` is set when nothing is; `content` is set for text of up to 1 MiB.",
            ),
            Self::Glob => ("fact.glob", "The paths that match a pattern, sorted."),
            Self::SecretFile => ("secret.file", "The exact text of a file on the machine."),
            Self::SecretKeyVault => (
                "secret.key_vault",
                "A Key Vault secret, by its URL, read with the machine's managed identity.",
            ),
        }
    }

    pub fn is_secret(self) -> bool {
        matches!(self, Self::SecretFile | Self::SecretKeyVault)
    }

    /// The type of its argument, if it is called like a function.
    pub fn argument(self) -> Option<Type> {
        match self {
            Self::File | Self::Glob | Self::SecretFile => Some(Type::Path),
            Self::SecretKeyVault => Some(Type::String),
            _ => None,
        }
    }

    pub fn result(self) -> Type {
        use Type::String;
        let strings = || Type::list(String);
        match self {
            Self::Os => {
                Type::record([("id", String), ("version", String), ("family", String), ("codename", String)])
            }
            Self::Arch | Self::Hostname | Self::SecretFile | Self::SecretKeyVault => String,
            Self::Cpu => Type::record([
                ("count", Type::INT),
                ("vendor", String),
                ("model", String),
                ("flags", strings()),
            ]),
            Self::Users => Type::list(Type::record([
                ("name", String),
                ("uid", Type::INT),
                ("gid", Type::INT),
                ("home", String),
                ("shell", String),
            ])),
            Self::Groups => {
                Type::list(Type::record([("name", String), ("gid", Type::INT), ("members", strings())]))
            }
            Self::UidMin => Type::INT,
            Self::Mounts => Type::list(Type::record([
                ("path", String),
                ("source", String),
                ("fstype", String),
                ("options", strings()),
            ])),
            Self::Packages => Type::map(String),
            Self::PrivilegedPrograms | Self::Glob => strings(),
            Self::File => Type::record([
                ("exists", Type::Bool),
                ("kind", Type::optional(Type::one_of(&["file", "directory", "other"]))),
                ("mode", Type::optional(Type::Mode)),
                ("owner", Type::optional(String)),
                ("group", Type::optional(String)),
                ("size", Type::optional(Type::INT)),
                ("content", Type::optional(String)),
            ]),
        }
    }
}
