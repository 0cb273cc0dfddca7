//! Each entry of `Setting`'s table of well-known files, against its program, on generated files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use dscc_testkit::root::{Debian, sh};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::case;

const WANTED: &str = "21";

struct Program {
    /// The instance's properties, without `path`. In these and in `lines`, `@@` is the number.
    setting: &'static str,
    /// Each file with its text, in which a generated line takes the place of each `§`. The instance is about one of
    /// the first `managed`.
    files: &'static [(&'static str, &'static str)],
    managed: usize,
    /// Ways to set the key, and to seem to.
    lines: &'static [&'static str],
    /// Lines that dscc reports and leaves.
    aliases: &'static [&'static str],
    /// How the paths start whose lines it also leaves.
    foreign: &'static [&'static str],
    is_booted: bool,
    setup: &'static str,
    /// Prints the number that the program has read.
    ask: &'static str,
}

const PLAIN: Program = Program {
    setting: "",
    files: &[],
    managed: 1,
    lines: &[],
    aliases: &[],
    foreign: &[],
    is_booted: false,
    setup: "",
    ask: "",
};

impl Program {
    fn shown(&self) -> String {
        sh(&format!("set +e +o pipefail; {{ {}\n}} 2>&1; true", self.ask)).trim().into()
    }

    /// Gives the files' text.
    fn write_files(&self, lines: &[Option<(&str, &str)>]) -> String {
        let (mut lines, mut all) = (lines.iter(), String::new());
        for (path, template) in self.files {
            let mut parts = template.split('§');
            let mut text = parts.next().unwrap().to_owned();
            for part in parts {
                text.extend(lines.next().unwrap().map(|(line, number)| line.replace("@@", number) + "\n"));
                text.push_str(part);
            }
            fs::create_dir_all(Path::new(path).parent().unwrap()).unwrap();
            fs::write(path, &text).unwrap();
            if path.starts_with("/etc/sssd") {
                fs::set_permissions(path, fs::Permissions::from_mode(0o600)).unwrap();
            }
            all += &format!("--- {path}\n{text}");
        }
        all
    }

    fn check(&self) {
        if self.is_booted {
            Debian::V12.inside_booted(|| self.agrees_with_dscc());
        } else {
            Debian::V12WithServers.inside(|| self.agrees_with_dscc());
        }
    }

    fn agrees_with_dscc(&self) {
        sh(self.setup);
        let places = self.files.iter().map(|(_, text)| text.matches('§').count()).sum::<usize>();
        let line = (select([self.lines, self.aliases].concat()), select(vec![WANTED, "22", "23"]));
        let states = (0..self.managed, prop::collection::vec(prop::option::weighted(0.6, line), places));
        let config = ProptestConfig { max_shrink_iters: 0, ..dscc_testkit::seeded(10) };
        let result = TestRunner::new(config).run(&states, |(managed, lines)| {
            let (path, files) = (self.files[managed].0, self.write_files(&lines));
            let project =
                case(&format!(r#"Setting it {{ path = "{path}", {} }}"#, self.setting.replace("@@", WANTED)));
            let (outcome, shown) = (project.report("apply"), self.shown());
            let story = format!("{path} of\n{files}\nthe program shows: {shown}\n{outcome}");
            let is_left =
                !outcome.with_status("drifted").is_empty() || !outcome.with_status("failed").is_empty();
            // An apply that finds it compliant changes nothing, so this covers an audit's pass too.
            if outcome.exit == 0 {
                prop_assert_eq!(shown, WANTED, "{}", story);
                prop_assert_eq!(project.report("test").exit, 0, "{}", story);
            } else {
                let has_alias = lines.iter().flatten().any(|(line, _)| self.aliases.contains(line));
                let is_foreign = story.contains("so change it there")
                    && self.foreign.iter().any(|path| story.contains(&format!("(from {path}")));
                prop_assert!(is_left && (has_alias || is_foreign), "{}", story);
            }
            Ok(())
        });
        result.unwrap_or_else(|failure| panic!("{failure}"));
    }
}

macro_rules! programs {
    ($($name:ident { $($field:ident: $value:expr,)+ })+) => {$(
        #[test]
        fn $name() {
            Program { $($field: $value,)+ ..PLAIN }.check();
        }
    )+};
}

programs! {
    systemd_manager {
        setting: r#"section = "Manager", key = "DefaultTimeoutStartSec", value = @@"#,
        files: &[
            ("/etc/systemd/system.conf", "[Manager]\n§§"),
            ("/etc/systemd/system.conf.d/50-a.conf", "[Manager]\n§[Other]\n§"),
            ("/usr/lib/systemd/system.conf.d/50-a.conf", "[Manager]\n§"),
            ("/usr/lib/systemd/system.conf.d/10-b.conf", "[Manager]\n§"),
            ("/etc/systemd/system.conf.d/60-c.off", "[Manager]\n§"),
        ],
        managed: 2,
        lines: &[
            "DefaultTimeoutStartSec=@@",
            "  DefaultTimeoutStartSec = @@ ",
            "defaulttimeoutstartsec=@@",
            "DefaultTimeoutStartSec=\\\n# why\n  @@",
            "DefaultTimeoutStartSec=@@ # why",
            ";DefaultTimeoutStartSec=@@",
        ],
        foreign: &["/usr"],
        is_booted: true,
        ask: "systemctl daemon-reload; systemctl show --value -p DefaultTimeoutStartUSec | tr -d s",
    }
    systemd_unit {
        setting: r#"section = "Service", key = "RestartSec", value = @@"#,
        files: &[
            ("/etc/systemd/system/a-b.service", "[Unit]\nDefaultDependencies=no\n§[Service]\nExecStart=/bin/true\n§"),
            ("/etc/systemd/system/a-b.service.d/20.conf", "[Service]\n§§"),
            ("/etc/systemd/system/a-.service.d/30.conf", "[Service]\n§"),
            ("/etc/systemd/system/service.d/40.conf", "[Service]\n§"),
            ("/usr/lib/systemd/system/a-b.service.d/20.conf", "[Service]\n§"),
        ],
        managed: 2,
        lines: &["RestartSec=@@", "\tRestartSec = @@", "restartsec=@@", "RestartSec=\\\n@@", "#RestartSec=@@"],
        foreign: &["/usr", "/etc/systemd/system/a-.", "/etc/systemd/system/service.d"],
        ask: r"SYSTEMD_LOG_LEVEL=debug systemd-analyze verify --man=no a-b.service 2>&1 |
               sed -n 's/^\s*RestartSec: \(.*\)s/\1/p' | head -1",
    }
    limits {
        setting: r#"key = "nobody hard nofile", value = @@"#,
        files: &[
            ("/etc/security/limits.conf", "§§"),
            ("/etc/security/limits.d/a.conf", "§"),
            ("/etc/security/limits.d/b.conf", "§"),
            ("/etc/security/limits.d/c.off", "§"),
        ],
        managed: 2,
        lines: &["nobody hard nofile @@", " nobody\tHARD  NoFile @@ # why", "Nobody hard nofile @@", "* hard nofile @@"],
        aliases: &["nobody - nofile @@"],
        ask: "runuser -u nobody -- bash -c 'ulimit -Hn'",
    }
    login_defs {
        setting: r#"key = "PASS_MAX_DAYS", value = @@"#,
        files: &[("/etc/login.defs", "§UID_MIN 1000\n§§")],
        lines: &["PASS_MAX_DAYS @@", " PASS_MAX_DAYS\t\"@@\"", "pass_max_days @@", "PASS_MAX_DAYS @@ # why", "PASS_MAX_DAYS=@@"],
        ask: "useradd probe 2>/dev/null; getent shadow probe | cut -d: -f5; userdel probe 2>/dev/null",
    }
    pwquality {
        setting: r#"key = "minlen", value = @@"#,
        files: &[("/etc/security/pwquality.conf", "§§"), ("/etc/security/pwquality.conf.d/a.conf", "§")],
        managed: 2,
        lines: &["minlen = @@", "MinLen=@@", " minlen @@", "minlen = @@# why", "# minlen = @@"],
        ask: "echo xq7.Kz9vw | pwscore 2>&1 | grep -o '[0-9]*'",
    }
    faillock {
        setting: r#"key = "dir", value = "/run/tally/@@""#,
        files: &[("/etc/security/faillock.conf", "§silent\n§§")],
        lines: &["dir = /run/tally/@@", " dir /run/tally/@@", "DIR=/run/tally/@@", "dir=/run/tally/@@# why"],
        setup: "mkdir -p /run/tally/2{1,2,3}; echo 'auth required pam_faillock.so authfail nodelay' >/etc/pam.d/probe",
        ask: "pamtester probe nobody authenticate &>/dev/null; find /run/tally -type f -print -delete | cut -d/ -f4",
    }
    auditd {
        setting: r#"key = "log_file", value = "/var/log/@@.log""#,
        files: &[("/etc/audit/auditd.conf", "§flush = NONE\n§§")],
        lines: &["log_file = /var/log/@@.log", "  LOG_FILE  =  /var/log/@@.log", "log_file=/var/log/@@.log", "#log_file = @@"],
        ask: r"ausearch --input-logs -m USER 2>&1 | sed -n 's|Error opening /var/log/\(.*\)\.log.*|\1|p'",
    }
    sudoers {
        setting: r#"key = "passwd_tries", value = @@"#,
        files: &[
            ("/etc/sudoers", "root ALL=(ALL) ALL\n§§@includedir /etc/sudoers.d\n"),
            ("/etc/sudoers.d/a", "§"),
            ("/etc/sudoers.d/b", "§"),
            ("/etc/sudoers.d/c.off", "§"),
        ],
        managed: 2,
        lines: &["Defaults passwd_tries=@@", "Defaults\tpasswd_tries = \"@@\" # why", "Defaults \\\n passwd_tries=@@", "Defaults:nobody passwd_tries=@@"],
        aliases: &["Defaults env_reset, passwd_tries=@@, !lecture"],
        ask: "sudo -V | sed -n 's/Number of tries to enter a password: //p'",
    }
    grub {
        setting: r#"key = "GRUB_CMDLINE_LINUX", includes = ["n=@@"], excludes = ["n=22", "n=23"]"#,
        files: &[
            ("/etc/default/grub", "§§"),
            ("/etc/default/grub.d/a.cfg", "§"),
            ("/etc/default/grub.d/b.cfg", "§"),
            ("/etc/default/grub.d/c.off", "§"),
        ],
        managed: 2,
        lines: &["GRUB_CMDLINE_LINUX=n=@@", "export GRUB_CMDLINE_LINUX='quiet n=@@' # why", "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX n=@@\"", "GRUB_CMDLINE_LINUX=quiet"],
        // The rest of it needs a disk.
        ask: r#"{ sed -n '\|^if test -f ${sysconfdir}/default/grub|,/^done/p' /usr/sbin/grub-mkconfig
                  echo 'printf "%s\n" $GRUB_CMDLINE_LINUX'; } | sysconfdir=/etc sh | sed -n 's/^n=//p' | sort -u"#,
    }
    php {
        setting: r#"key = "user_agent", value = "a;@@""#,
        files: &[
            ("/etc/php/8.2/cli/php.ini", "[PHP]\n§[Session]\n§[PATH=/srv]\n§"),
            ("/etc/php/8.2/cli/conf.d/50-a.ini", "§"),
            ("/etc/php/8.2/cli/conf.d/60-b.ini", "[Any]\n§"),
            ("/etc/php/8.2/cli/conf.d/70-c.off", "§"),
        ],
        managed: 2,
        lines: &["user_agent = \"a;@@\"", " user_agent='a;@@' ; why", "User_Agent=\"a;@@\"", "user_agent = a;@@"],
        ask: r#"php -r 'echo ini_get("user_agent");' | sed 's/^a;//'"#,
    }
    php_fpm {
        setting: r#"section = "www", key = "pm.max_children", value = @@"#,
        files: &[
            ("/etc/php/8.2/fpm/pool.d/www.conf", "[www]\nuser = nobody\nlisten = /run/www\npm = static\n§§"),
            ("/etc/php/8.2/fpm/pool.d/x.conf", "§"),
            ("/etc/php/8.2/fpm/pool.d/y.conf", "[WWW]\n§"),
            ("/etc/php/8.2/fpm/pool.d/z.off", "[www]\n§"),
        ],
        lines: &["pm.max_children = @@", " PM.Max_Children=\"@@\" ; why", ";pm.max_children = @@"],
        ask: "php-fpm8.2 -n -tt 2>&1 | sed -n 's/.*pm.max_children = //p'",
    }
    mariadb {
        setting: r#"section = "mysqld", key = "max_connections", value = @@"#,
        files: &[
            ("/etc/mysql/mariadb.cnf", "[mysqld]\n§!includedir /etc/mysql/conf.d/\n!includedir /etc/mysql/mariadb.conf.d/\n"),
            ("/etc/mysql/conf.d/a.cnf", "[mysqld]\n§§[client]\n§"),
            ("/etc/mysql/mariadb.conf.d/b.cnf", "[Server]\n§"),
            ("/etc/mysql/mariadb.conf.d/c.off", "[mysqld]\n§"),
        ],
        managed: 2,
        lines: &["max_connections = @@", "  max-connections='@@' # why", "loose-max_connections=@@", "MAX_CONNECTIONS=@@", ";max_connections=@@"],
        aliases: &["max_connecti = @@"],
        ask: "mariadbd --help --verbose 2>/dev/null | sed -n 's/^max-connections  *//p'",
    }
    postgresql {
        setting: r#"key = "cluster_name", value = "it's #@@""#,
        files: &[
            ("/etc/postgresql/15/main/postgresql.conf", "data_directory = '/srv/data'\n§include_dir = 'conf.d'\n§include_if_exists 'more'\n"),
            ("/etc/postgresql/15/main/conf.d/a.conf", "§"),
            ("/etc/postgresql/15/main/conf.d/b.off", "§"),
            ("/etc/postgresql/15/main/more", "§"),
            ("/srv/data/postgresql.auto.conf", "§"),
        ],
        managed: 2,
        lines: &["cluster_name = 'it''s #@@'\t# why", " Cluster_Name 'it\\'s #@@'", "cluster_name=it#@@", "#cluster_name = @@"],
        foreign: &["/srv"],
        ask: r#"/usr/lib/postgresql/15/bin/postgres -C cluster_name -D /etc/postgresql/15/main | sed "s/it's #//""#,
    }
    samba {
        setting: r#"section = "global", key = "printer name", value = @@"#,
        files: &[
            ("/etc/samba/smb.conf", "§[Global]\n§include = /etc/samba/more\n[files]\npath = /srv\n[global]\n§"),
            ("/etc/samba/more", "§"),
        ],
        lines: &["printer name = @@", "   Printer  Name=@@", "printername = \\\n @@", "; printer name = @@ \\", "include system krb5 conf = yes"],
        aliases: &["printer = @@"],
        ask: "testparm -s --parameter-name='printer name' 2>/dev/null",
    }
    kerberos {
        setting: r#"section = "libdefaults", key = "default_ccache_name", value = "/run/@@""#,
        files: &[
            ("/etc/krb5.conf", "includedir /etc/krb5.conf.d/\n[libdefaults]\n§ A.TEST = {\n§ }\n default_ccache_name = /run/24\n§"),
            ("/etc/krb5.conf.d/b", "[libdefaults]\n§"),
            ("/etc/krb5.conf.d/a.conf", "[libdefaults]\n§"),
            ("/etc/krb5.conf.d/0.off", "[libdefaults]\n§"),
        ],
        managed: 2,
        lines: &["default_ccache_name = /run/@@", "\tdefault_ccache_name=\"/run/@@\"", "Default_Ccache_Name = /run/@@", "default_ccache_name = /run/@@ # why"],
        ask: r"klist 2>&1 | sed 's|.*filename: /run/\(.*\))|\1|'",
    }
    postfix {
        setting: r#"key = "mail_name", value = "a, @@""#,
        files: &[("/etc/postfix/main.cf", "biff = no\n§relayhost =\n§§")],
        lines: &["mail_name = a, @@", "mail_name=a,\n# why\n\t@@", "Mail_Name = a, @@", "mail_name = a, @@ # why", " mail_name = a, @@"],
        // postconf waits for a file that has only just been written.
        ask: "touch -d yesterday /etc/postfix/main.cf; postconf -h mail_name 2>/dev/null | sed 's/^a, //'",
    }
    sssd {
        setting: r#"section = "nss", key = "enum_cache_timeout", value = @@"#,
        files: &[
            ("/etc/sssd/sssd.conf", "[sssd]\nservices = nss\n[nss]\n§§"),
            ("/etc/sssd/conf.d/a.conf", "[nss]\n§"),
            ("/etc/sssd/conf.d/b.conf", "[NSS]\n§"),
            ("/etc/sssd/conf.d/c.off", "[nss]\n§"),
        ],
        managed: 2,
        lines: &["enum_cache_timeout = @@", " enum_cache_timeout=@@", "Enum_Cache_Timeout = @@", "enum_cache_timeout = @@ # why", ";enum_cache_timeout = @@"],
        ask: "rm -f /var/lib/sss/db/config.ldb
              sssd --genconf -d 9 --logger=stderr 2>&1 | sed -n 's/^enum_cache_timeout: //pI' | sort -u",
    }
    chrony {
        setting: r#"key = "pidfile", value = "/none/@@""#,
        files: &[
            ("/etc/chrony/chrony.conf", "§confdir /etc/chrony/conf.d\n§include /etc/chrony/*.more\n"),
            ("/etc/chrony/conf.d/a.conf", "§"),
            ("/etc/chrony/conf.d/b.off", "§"),
            ("/etc/chrony/c.more", "§"),
        ],
        managed: 2,
        lines: &["pidfile /none/@@", "  PidFile\t/none/@@", "!pidfile /none/@@", "%pidfile /none/@@"],
        ask: r"chronyd -x -d -t 1 2>&1 | sed -n 's|.*Could not open /none/\([0-9]*\).*|\1|p'",
    }
    fail2ban {
        setting: r#"section = "sshd", key = "maxretry", value = @@"#,
        files: &[
            ("/etc/fail2ban/jail.local", "[DEFAULT]\n§[sshd]\n§backend = polling\nlogpath = /etc/hostname\n"),
            ("/etc/fail2ban/jail.d/a.conf", "[sshd]\n§"),
            ("/etc/fail2ban/jail.d/b.local", "[sshd]\n§"),
            ("/etc/fail2ban/jail.d/c.off", "[sshd]\n§"),
        ],
        managed: 2,
        lines: &["maxretry = @@", "MaxRetry: @@", "maxretry = @@ ; why", "#maxretry = @@"],
        ask: r"fail2ban-client -d 2>/dev/null | sed -n 's/.*maxretry., \(.*\)]/\1/p'",
    }
}
