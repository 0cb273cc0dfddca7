//! The well-known files, and how the programs that own them read them. Each entry is checked against its program by
//! `cli/tests/access/known_files.rs`.

use super::document::Format;
use super::owner::{Alias, Owner, PamModule, Source, Winner};
use super::syntax::{
    Continuation, Delimiter, Files, Include, Names, Quoting, Sections, Syntax, TrailingComment,
};

const INI: Syntax = Syntax {
    format: Format::Ini,
    comments: &['#'],
    trailing_comment: TrailingComment::Never,
    quoting: Quoting::None,
    delimiter: Delimiter::Equals,
    keys: Names::Exact,
    sections: Sections::None,
    continuation: Continuation::None,
    includes: &[],
    has_braces: false,
};

const SPACE: Syntax = Syntax { format: Format::Space, delimiter: Delimiter::Words(1), ..INI };

const SECTIONED: Syntax = Syntax { comments: &['#', ';'], sections: Sections::Named(Names::Exact), ..INI };

const SYSTEMD: Syntax = Syntax { continuation: Continuation::BackslashOverComments, ..SECTIONED };

const PHP: Syntax =
    Syntax { comments: &[';'], trailing_comment: TrailingComment::From(';'), quoting: Quoting::Php, ..INI };

const PLAIN: Owner = Owner {
    name: "",
    paths: &[],
    syntax: INI,
    winner: Winner::Last,
    reads: &[],
    repeated: &[],
    empty_clears: false,
    aliases: &[],
    shared_sections: &[],
    unfollowed: &[],
    sections: &[],
    known_sections: &[],
    includes_share_section: false,
    is_private: false,
    pam: None,
    validator: &[],
};

const fn file(word: &'static str) -> Include {
    Include { word, files: None }
}

const fn folder(word: &'static str, files: Files) -> Include {
    Include { word, files: Some(files) }
}

pub static OWNERS: &[Owner] = &[
    Owner {
        name: "systemd",
        paths: &["/etc/systemd/{1}.conf", "/etc/systemd/{1}.conf.d/*"],
        syntax: SYSTEMD,
        reads: &[Source::Systemd("{1}.conf"), Source::SystemdDropIns("{1}.conf")],
        repeated: &[
            "DNS FallbackDNS Domains DNSStubListenerExtra NTP FallbackNTP DefaultEnvironment ManagerEnvironment",
            "CPUAffinity KillOnlyUsers KillExcludeUsers SystemCallArchitectures CapabilityBoundingSet",
        ],
        empty_clears: true,
        sections: &[
            ("journald", "Journal"),
            ("logind", "Login"),
            ("system", "Manager"),
            ("user", "Manager"),
            ("timesyncd", "Time"),
            ("resolved", "Resolve"),
            ("coredump", "Coredump"),
            ("sleep", "Sleep"),
        ],
        ..PLAIN
    },
    Owner {
        name: "systemd",
        paths: &[
            "/etc/systemd/system/{1}.{2=service,socket,timer,mount,path,slice,target}",
            "/etc/systemd/system/{1}.{2=service,socket,timer,mount,path,slice,target}.d/*",
        ],
        syntax: SYSTEMD,
        reads: &[Source::Systemd("system/{1}.{2}"), Source::SystemdDropIns("system/{1}.{2}")],
        repeated: &[
            "After Before Wants Requires Requisite BindsTo PartOf Upholds Conflicts OnFailure OnSuccess Also Alias",
            "WantedBy RequiredBy RequiresMountsFor Documentation Condition* Assert* Exec* Listen* On* Path*",
            "Environment EnvironmentFile PassEnvironment UnsetEnvironment SupplementaryGroups *Paths",
            "RuntimeDirectory StateDirectory CacheDirectory LogsDirectory ConfigurationDirectory",
            "CapabilityBoundingSet AmbientCapabilities SystemCallFilter SystemCallArchitectures CPUAffinity",
            "RestrictAddressFamilies RestrictNamespaces DeviceAllow IPAddress* SocketBind* *ExitStatus *Credential*",
            "TemporaryFileSystem Sockets IO*Max IODevice*",
        ],
        empty_clears: true,
        known_sections: &["Unit Install Service Socket Timer Mount Path Slice X-*"],
        ..PLAIN
    },
    Owner {
        name: "pam_limits",
        paths: &["/etc/security/limits.conf", "/etc/security/limits.d/*"],
        syntax: Syntax {
            trailing_comment: TrailingComment::From('#'),
            delimiter: Delimiter::Words(3),
            keys: Names::AnyCaseAfterFirstWord,
            ..SPACE
        },
        reads: &[Source::Path("/etc/security/limits.conf"), Source::Path("/etc/security/limits.d/*.conf")],
        aliases: &[Alias::BothLimits],
        ..PLAIN
    },
    Owner {
        name: "the shadow tools",
        paths: &["/etc/login.defs"],
        syntax: Syntax { quoting: Quoting::Double, ..SPACE },
        reads: &[Source::Path("/etc/login.defs")],
        pam: Some(PamModule { name: "pam_umask.so", only_key: Some("UMASK") }),
        ..PLAIN
    },
    Owner {
        name: "libpwquality",
        paths: &["/etc/security/pwquality.conf", "/etc/security/pwquality.conf.d/*"],
        syntax: Syntax {
            trailing_comment: TrailingComment::From('#'),
            delimiter: Delimiter::EqualsOrSpace,
            keys: Names::AnyCase,
            ..INI
        },
        reads: &[
            Source::Path("/etc/security/pwquality.conf.d/*.conf"),
            Source::Path("/etc/security/pwquality.conf"),
        ],
        pam: Some(PamModule { name: "pam_pwquality.so", only_key: None }),
        ..PLAIN
    },
    Owner {
        name: "pam_faillock",
        paths: &["/etc/security/faillock.conf"],
        syntax: Syntax {
            trailing_comment: TrailingComment::From('#'),
            delimiter: Delimiter::EqualsOrSpace,
            ..INI
        },
        reads: &[Source::Path("/etc/security/faillock.conf")],
        pam: Some(PamModule { name: "pam_faillock.so", only_key: None }),
        ..PLAIN
    },
    Owner {
        name: "auditd",
        paths: &["/etc/audit/auditd.conf"],
        syntax: Syntax { delimiter: Delimiter::SpacedEquals, keys: Names::AnyCase, ..INI },
        reads: &[Source::Path("/etc/audit/auditd.conf")],
        ..PLAIN
    },
    // Every change to these files passes visudo, whichever type makes it.
    Owner {
        name: "sudo",
        paths: &["/etc/sudoers", "/etc/sudoers.d/*"],
        syntax: Syntax {
            trailing_comment: TrailingComment::From('#'),
            quoting: Quoting::Double,
            delimiter: Delimiter::Defaults,
            continuation: Continuation::Backslash,
            includes: &[
                file("@include"),
                file("#include"),
                folder("@includedir", Files::Undotted),
                folder("#includedir", Files::Undotted),
            ],
            ..INI
        },
        reads: &[Source::Path("/etc/sudoers")],
        aliases: &[Alias::Operators],
        ..PLAIN
    },
    Owner {
        name: "grub-mkconfig",
        paths: &["/etc/default/grub", "/etc/default/grub.d/*"],
        syntax: Syntax { format: Format::Shell, ..INI },
        reads: &[Source::Path("/etc/default/grub"), Source::Path("/etc/default/grub.d/*.cfg")],
        validator: &["sh", "-n", "%s"],
        ..PLAIN
    },
    Owner {
        name: "PHP",
        paths: &["/etc/php/{1}/{2}/php.ini", "/etc/php/{1}/{2}/conf.d/*"],
        syntax: Syntax { sections: Sections::IgnoredUntil(&["PATH", "HOST"]), ..PHP },
        reads: &[Source::Path("/etc/php/{1}/{2}/php.ini"), Source::Path("/etc/php/{1}/{2}/conf.d/*.ini")],
        repeated: &["extension zend_extension"],
        ..PLAIN
    },
    Owner {
        name: "PHP-FPM",
        paths: &["/etc/php/{1}/fpm/php-fpm.conf", "/etc/php/{1}/fpm/pool.d/*"],
        syntax: Syntax {
            keys: Names::AnyCaseOutsideBrackets,
            sections: Sections::StartingIn("global", Names::AnyCase),
            includes: &[file("include")],
            ..PHP
        },
        reads: &[Source::Path("/etc/php/{1}/fpm/php-fpm.conf")],
        includes_share_section: true,
        ..PLAIN
    },
    Owner {
        name: "MySQL",
        paths: &["/etc/mysql/{1=my,mysql,mariadb}.cnf", "/etc/mysql/*conf.d/*", "/etc/my.cnf"],
        syntax: Syntax {
            trailing_comment: TrailingComment::From('#'),
            quoting: Quoting::Either,
            keys: Names::Options,
            sections: Sections::Named(Names::AnyCase),
            includes: &[file("!include"), folder("!includedir", Files::Ending(".cnf"))],
            ..SECTIONED
        },
        reads: &[Source::Path("/etc/my.cnf"), Source::Path("/etc/mysql/my.cnf")],
        repeated: &["plugin_load_add replicate_* binlog_do_db binlog_ignore_db ignore_db_dirs"],
        aliases: &[Alias::Options],
        shared_sections: &["mysqld server mariadb mariadbd client-server mysqld-* mariadb-1* mariadbd-*"],
        ..PLAIN
    },
    Owner {
        name: "PostgreSQL",
        paths: &["/etc/postgresql/{1}/{2}/postgresql.conf", "/etc/postgresql/{1}/{2}/conf.d/*"],
        syntax: Syntax {
            trailing_comment: TrailingComment::From('#'),
            quoting: Quoting::Sql,
            delimiter: Delimiter::EqualsOrSpace,
            keys: Names::AnyCase,
            includes: &[
                file("include"),
                file("include_if_exists"),
                folder("include_dir", Files::Ending(".conf")),
            ],
            ..INI
        },
        reads: &[
            Source::Path("/etc/postgresql/{1}/{2}/postgresql.conf"),
            Source::InFolderOf { key: "data_directory", name: "postgresql.auto.conf" },
        ],
        validator: &[
            "/usr/lib/postgresql/{1}/bin/postgres",
            "-C",
            "port",
            "-D",
            "/etc/postgresql/{1}/{2}",
            "--config-file=%s",
        ],
        ..PLAIN
    },
    Owner {
        name: "Samba",
        paths: &["/etc/samba/smb.conf"],
        syntax: Syntax {
            keys: Names::AnyCaseOrSpacing,
            sections: Sections::StartingIn("global", Names::AnyCaseOrSpacing),
            continuation: Continuation::Backslash,
            includes: &[file("include")],
            ..SECTIONED
        },
        reads: &[Source::Path("/etc/samba/smb.conf")],
        aliases: &[Alias::Synonyms(&[
            "readonly writeable writable writeok",
            "browseable browsable",
            "guestok public",
            "guestonly onlyguest",
            "path directory",
            "createmask createmode",
            "directorymask directorymode",
            "hostsallow allowhosts",
            "hostsdeny denyhosts",
            "forcegroup group",
            "printable printok",
            "printername printer",
            "serverminprotocol minprotocol",
            "servermaxprotocol maxprotocol protocol",
            "serversmbencrypt smbencrypt",
            "loglevel debuglevel",
            "vfsobjects vfsobject",
            "preexec exec",
            "casesensitive casesignames",
            "preferredmaster preferedmaster",
            "rootdirectory root rootdir",
            "lockdirectory lockdir",
            "defaultservice default",
            "autoservices preload",
            "timestamplogs debugtimestamp",
        ])],
        shared_sections: &["global globals"],
        unfollowed: &["copy configfile configbackend"],
        includes_share_section: true,
        validator: &["testparm", "--suppress-prompt", "%s"],
        ..PLAIN
    },
    Owner {
        name: "MIT Kerberos",
        paths: &["/etc/krb5.conf", "/etc/krb5.conf.d/*"],
        syntax: Syntax {
            quoting: Quoting::Double,
            includes: &[file("include"), folder("includedir", Files::PlainOrConf)],
            has_braces: true,
            ..SECTIONED
        },
        winner: Winner::First,
        reads: &[Source::Path("/etc/krb5.conf")],
        ..PLAIN
    },
    Owner {
        name: "Postfix",
        paths: &["/etc/postfix/main.cf"],
        syntax: Syntax { continuation: Continuation::Indented, ..INI },
        reads: &[Source::Path("/etc/postfix/main.cf")],
        ..PLAIN
    },
    Owner {
        name: "sssd",
        paths: &["/etc/sssd/sssd.conf", "/etc/sssd/conf.d/*"],
        syntax: Syntax { keys: Names::AnyCase, sections: Sections::Named(Names::AnyCase), ..SECTIONED },
        reads: &[Source::Path("/etc/sssd/sssd.conf"), Source::Path("/etc/sssd/conf.d/*.conf")],
        is_private: true,
        ..PLAIN
    },
    Owner {
        name: "chrony",
        paths: &["/etc/chrony/chrony.conf", "/etc/chrony/conf.d/*"],
        syntax: Syntax {
            comments: &['#', ';', '!', '%'],
            keys: Names::AnyCase,
            includes: &[
                file("include"),
                folder("confdir", Files::Ending(".conf")),
                folder("sourcedir", Files::Ending(".sources")),
            ],
            ..SPACE
        },
        reads: &[Source::Path("/etc/chrony/chrony.conf")],
        repeated: &[
            "server pool peer refclock allow deny cmdallow cmddeny broadcast hwtimestamp log bind*address",
            "ntstrustedcerts ntsservercert ntsserverkey initstepslew",
        ],
        validator: &["chronyd", "-p", "-f", "%s"],
        ..PLAIN
    },
    Owner {
        name: "fail2ban",
        paths: &[
            "/etc/fail2ban/{1=jail,fail2ban}.conf",
            "/etc/fail2ban/{1=jail,fail2ban}.local",
            "/etc/fail2ban/{1=jail,fail2ban}.d/*",
        ],
        syntax: Syntax {
            trailing_comment: TrailingComment::AfterSpace(';'),
            delimiter: Delimiter::EqualsOrColon,
            keys: Names::AnyCase,
            continuation: Continuation::Deeper,
            ..SECTIONED
        },
        reads: &[
            Source::Path("/etc/fail2ban/{1}.conf"),
            Source::Path("/etc/fail2ban/{1}.d/*.conf"),
            Source::Path("/etc/fail2ban/{1}.local"),
            Source::Path("/etc/fail2ban/{1}.d/*.local"),
        ],
        unfollowed: &["after"],
        ..PLAIN
    },
];
