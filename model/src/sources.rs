//! The facts and secrets that an expression can read on a machine.

use crate::Platform::{self, Linux, Windows};
use crate::Type::{self, Bool, Mode, Path, String};

/// An entry is its text, its names, the type of its argument if it has one, its type, and where it can be read.
macro_rules! sources {
    ($($(#[doc = $doc:literal])+ $variant:ident $name:literal $(($argument:expr))? : $result:expr, on $platforms:expr;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Source {
            $($variant,)*
        }

        impl Source {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// As written in source, such as `fact.os`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn doc(self) -> &'static str {
                match self { $(Self::$variant => concat!($($doc),+).trim_ascii(),)* }
            }

            /// The type of its argument, if it is called like a function.
            pub fn argument(self) -> Option<Type> {
                match self { $(Self::$variant => None$(.or(Some($argument)))?,)* }
            }

            pub fn result(self) -> Type {
                match self { $(Self::$variant => $result,)* }
            }

            pub fn platforms(self) -> &'static [Platform] {
                match self { $(Self::$variant => &$platforms,)* }
            }
        }
    };
}

sources! {
    /// The distribution, from os-release. `family` is `debian`, `redhat`, `suse`, `azurelinux`, or else the id.
    Os "fact.os": Type::record([("id", String), ("version", String), ("family", String), ("codename", String)]),
        on [Linux];
    /// The processor's architecture, such as `x86_64` or `aarch64`.
    Arch "fact.arch": String, on [Linux];
    /// The machine's own name for itself. On Windows it has no domain.
    Hostname "fact.hostname": String, on [Linux, Windows];
    /// How many processors there are, their maker and model, and their feature flags.
    Cpu "fact.cpu": Type::record([("count", Type::INT), ("vendor", String), ("model", String), ("flags", strings())]),
        on [Linux];
    /// The machine's full name, as `hostname --fqdn` prints it. It is unknown if neither /etc/hosts nor DNS has it.
    Fqdn "fact.fqdn": String, on [Linux];
    /// The IPv4 address that the default route uses.
    Address "fact.address": String, on [Linux];
    /// The addresses of the interfaces that are up, from `ip`. Loopback, link-local and temporary ones are left out.
    Addresses "fact.addresses": list_of([
        ("interface", String), ("address", String), ("prefix", Type::INT), ("family", Type::one_of(&["ipv4", "ipv6"])),
    ]), on [Linux];
    /// The addresses and ports on which programs wait for TCP connections, as `ss -ltn` lists them.
    Listeners "fact.listeners": list_of([("address", String), ("port", Type::INT)]), on [Linux];
    /// The usable memory and the swap space, in MiB, as `free -m` gives them.
    Memory "fact.memory": Type::record([("total_mb", Type::INT), ("swap_mb", Type::INT)]), on [Linux];
    /// The running kernel's release, as `uname -r` prints it.
    Kernel "fact.kernel": String, on [Linux];
    /// Whether the system runs in a virtual machine or a container, according to `systemd-detect-virt`. `name` is what
    /// that prints, such as `microsoft`, `kvm`, `docker` or `none`. A container in a virtual machine counts as a
    /// container.
    Virtualization "fact.virtualization": Type::record([
        ("kind", Type::one_of(&["none", "vm", "container"])), ("name", String),
    ]), on [Linux];
    /// What Azure says about this virtual machine or Arc machine. On any other machine it is unknown, and dscc sends no
    /// request. Anyone who may tag the machine can change `tags`.
    Azure "fact.azure": Type::record([
        ("name", String), ("resource_group", String), ("subscription", String), ("region", String),
        ("tags", Type::map(String)),
    ]), on [Linux];
    /// Whether each local account has a password, by name, according to `passwd -S`. No password matches a `locked`
    /// account, and an `empty` one needs none. Only root can read this.
    Passwords "fact.passwords": Type::map(Type::one_of(&["set", "locked", "empty"])), on [Linux];
    /// The ageing of each local account's password, by name, according to `chage -l`. A limit that is not set is -1.
    /// `age_days` is the time since the last change, and null if a change is due at the next login or ageing is off.
    /// Only root can read this.
    PasswordAges "fact.password_ages": Type::map(Type::record([
        ("age_days", Type::optional(Type::INT)),
        ("min_days", Type::INT), ("max_days", Type::INT), ("warn_days", Type::INT), ("inactive_days", Type::INT),
    ])), on [Linux];
    /// The local accounts, in the order of /etc/passwd.
    Users "fact.users": list_of([
        ("name", String), ("uid", Type::INT), ("gid", Type::INT), ("home", String), ("shell", String),
    ]), on [Linux];
    /// The local groups, in the order of /etc/group.
    Groups "fact.groups": list_of([("name", String), ("gid", Type::INT), ("members", strings())]), on [Linux];
    /// The lowest user id for a person's account, which is `UID_MIN` in `/etc/login.defs`.
    UidMin "fact.uid_min": Type::INT, on [Linux];
    /// What is mounted now.
    Mounts "fact.mounts": list_of([("path", String), ("source", String), ("fstype", String), ("options", strings())]),
        on [Linux];
    /// The version of each installed package, by name.
    Packages "fact.packages": Type::map(String), on [Linux];
    /// Every setuid or setgid file on the local filesystems that honour those bits. It walks them all, so it is slow.
    PrivilegedPrograms "fact.privileged_programs": strings(), on [Linux];
    /// The unprotected paths on the local disks. Everybody can write to `open_files`, and to `open_folders`, which also
    /// have no sticky bit. `no_owner` and `no_group` belong to an id that has no account, and in those two a folder
    /// stands for everything in it with the same id. The search leaves out the storage of Docker, containerd, Podman,
    /// Kubernetes, LXC, LXD and Incus under `/var`. Only root can read this.
    LoosePaths "fact.loose_paths": Type::record([
        ("open_files", strings()), ("open_folders", strings()), ("no_owner", strings()), ("no_group", strings()),
    ]), on [Linux];
    /// What is at a path, following links. Only `exists` is set when nothing is there. Using the `content` of a
    /// file that cannot be read, or that is not UTF-8 text of up to 1 MiB, makes the resource unknown. On Windows the
    /// text may be UTF-16 too, and using `mode`, `owner` or `group` makes the resource unknown.
    File "fact.file" (Path): Type::record([
        ("exists", Bool),
        ("kind", Type::optional(Type::one_of(&["file", "directory", "other"]))),
        ("mode", Type::optional(Mode)),
        ("owner", Type::optional(String)),
        ("group", Type::optional(String)),
        ("size", Type::optional(Type::INT)),
        ("content", Type::optional(String)),
    ]), on [Linux, Windows];
    /// The paths that match a pattern, sorted.
    Glob "fact.glob" (Path): strings(), on [Linux];
    /// Which Windows this is. Server 2022 has the `version` "10.0" and the `build` 20348, and `revision` rises with each
    /// monthly update. `edition` is a name such as `ServerDatacenter`, and `installation` is `Server`, `Server Core` or
    /// `Client`.
    WindowsRelease "fact.windows": Type::record([
        ("version", String),
        ("build", Type::INT),
        ("revision", Type::INT),
        ("edition", String),
        ("installation", String),
        ("role", Type::one_of(&["workstation", "server", "domain_controller"])),
    ]), on [Windows];
    /// Whether the machine belongs to an Active Directory domain, and that domain's DNS name in lower case, or else `""`.
    Domain "fact.domain": Type::record([("joined", Bool), ("name", String)]), on [Windows];
    /// Whether an update, a replaced file, a new name or a domain join waits for a reboot.
    RebootPending "fact.reboot_pending": Bool, on [Windows];
    /// The exact text of a file on the machine.
    SecretFile "secret.file" (Path): String, on [Linux, Windows];
    /// A Key Vault secret, by its URL, read with the machine's managed identity.
    SecretKeyVault "secret.key_vault" (String): String, on [Linux, Windows];
}

impl Source {
    pub fn is_secret(self) -> bool {
        matches!(self, Self::SecretFile | Self::SecretKeyVault)
    }
}

fn strings() -> Type {
    Type::list(String)
}

fn list_of<const N: usize>(fields: [(&str, Type); N]) -> Type {
    Type::list(Type::record(fields))
}
