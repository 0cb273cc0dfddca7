use dscc_testkit::conformance::Conformance;
use dscc_testkit::root;

fn check(resources: &str, drift: &str, verify: &str, hide: &str) {
    check_lasting("", resources, drift, verify, hide);
}

fn check_lasting(not_undone: &str, resources: &str, drift: &str, verify: &str, hide: &str) {
    root::inside(|| {
        Conformance {
            dscc: crate::DSCC,
            resources,
            drift,
            verify,
            hide,
            not_undone,
            noise: &["/var/cache"],
            ..Conformance::default()
        }
        .check()
    });
}

#[test]
fn sshd_config() {
    check(
        r#"SshdConfig passwords { key = "PasswordAuthentication", value = "no" }
           SshdConfig tries { key = "MaxAuthTries", value = 4, accept = int(actual) <= 4 }
           SshdConfig deny { key = "DenyUsers", includes = ["guest"] }
           SshdConfig sftp { key = "ForceCommand", value = "internal-sftp", match = "User backup" }"#,
        "cp /usr/share/openssh/sshd_config /etc/ssh/
         echo 'PasswordAuthentication yes' >/etc/ssh/sshd_config.d/50-cloud-init.conf",
        "[ $(sshd -T -C user=backup | grep -cx -e 'passwordauthentication no' -e 'maxauthtries 4' \
           -e 'denyusers guest' -e 'forcecommand internal-sftp') = 4 ]",
        "chmod 0 /etc/ssh/sshd_config.d/50-cloud-init.conf",
    );
}

#[test]
fn setting() {
    check(
        r#"Setting days { path = "/etc/login.defs", format = "space", key = "PASS_MAX_DAYS", value = 90 }
           Setting shell { path = "/etc/default/useradd", format = "shell", key = "SHELL", value = "/bin/bash" }
           Setting ldap { path = "/etc/nsswitch.conf", format = "colon", key = "group", includes = ["ldap"] }
           Setting pip { path = "/etc/pip.conf", format = "ini", section = "global", key = "find-links", values = ["/a", "/b"] }"#,
        "sed -i 's/^PASS_MAX_DAYS.*/PASS_MAX_DAYS 7/' /etc/login.defs; rm -f /etc/pip.conf",
        "useradd probe; [ $(getent shadow probe | cut -d: -f5) = 90 ]; userdel probe
         [ $(useradd -D | grep ^SHELL) = SHELL=/bin/bash ]
         grep -Eq '^group: +files .*ldap$' /etc/nsswitch.conf
         [ \"$(sed -n 's/^find-links=//p' /etc/pip.conf)\" = $'/a\\n/b' ]",
        "chmod 0 /etc/login.defs",
    );
}

#[test]
fn pam() {
    check(
        r#"Pam no_empty { service = "common-auth", type = "auth", module = "pam_unix.so", excludes = ["nullok"] }
           Pam homes { profile = "mkhomedir" }"#,
        "id probe || useradd --password '' probe
         rm -rf /home/probe
         DEBIAN_FRONTEND=noninteractive pam-auth-update --disable mkhomedir
         sed -i '/^auth.*pam_unix/{/nullok/!s/$/ nullok/}' /etc/pam.d/common-auth
         pamtester login probe authenticate </dev/null",
        "if pamtester login probe authenticate </dev/null; then exit 1; fi
         pamtester su probe open_session; test -d /home/probe",
        "chmod 0 /etc/pam.d/common-auth",
    );
}

#[test]
fn user() {
    check_lasting(
        "a removed user is not made again",
        r#"User ada {
             name = "ada", uid = 4321, group = "users", groups = ["adm"], shell = "/bin/bash", comment = "Ada L."
             locked = true, max_days = 90, expires = "2099-02-28"
           }
           User gone { name = "gone", state = "absent" }"#,
        "useradd gone; if id ada; then usermod --shell /bin/sh --groups '' ada; chage -M 5 ada; fi",
        "[ \"$(getent passwd ada)\" = 'ada:x:4321:100:Ada L.:/home/ada:/bin/bash' ]
         [ \"$(id -Gn ada)\" = 'users adm' ]; [ $(passwd -S ada | cut -d' ' -f2,5 | tr ' ' ,) = L,90 ]
         [[ $(chage -l ada) = *'Feb 28, 2099'* ]]; test -d /home/ada; ! id gone",
        "chmod 0 /etc/shadow",
    );
}

#[test]
fn group() {
    check_lasting(
        "a removed group is not made again",
        r#"Group crew { name = "crew", gid = 4321, members = ["bin", "daemon"] }
           Group logs { name = "adm", includes = ["bin"], excludes = ["games"] }
           Group gone { name = "gone", state = "absent" }"#,
        "groupadd gone; gpasswd -a games adm; if getent group crew; then groupmod -g 4000 crew; gpasswd -a games crew; fi",
        "[ $(getent group crew) = crew:x:4321:bin,daemon ]; [ $(getent group adm) = adm:x:4:bin ]
         grpck -r; ! getent group gone",
        "chmod 0 /etc/group",
    );
}

#[test]
fn cron() {
    check(
        r#"Cron stamp { name = "stamp", schedule = "*/5 1-3 * jan mon-fri", command = "date +%F", env = { MAILTO = "" } }
           Cron gone { name = "gone", state = "absent" }"#,
        "echo '@daily root true' | tee /etc/cron.d/dscc-{stamp,gone}; chmod 666 /etc/cron.d/dscc-stamp",
        "crontab -n /etc/cron.d/dscc-stamp; grep -qF 'mon-fri root date +\\%F' /etc/cron.d/dscc-stamp
         [ $(stat -c %a /etc/cron.d/dscc-stamp) = 600 ]; test ! -e /etc/cron.d/dscc-gone",
        "chmod 0 /etc/cron.d/dscc-stamp",
    );
}

#[test]
fn permissions() {
    check(
        r#"Permissions keys { path = "/srv/*/key", max_mode = "0640", owner = "root", group = "adm" }
           Permissions folder { path = "/srv/a", mode = "2750" }"#,
        "mkdir -p /srv/{a,b}; install -m 666 -o bin /dev/null /srv/a/key; install -m 404 /dev/null /srv/b/key; chmod 00755 /srv/a",
        "[ \"$(stat -c '%a %U:%G' /srv/*/key /srv/a | xargs)\" = '640 root:adm 400 root:adm 2750 root:root' ]",
        "chmod 0 /srv/b",
    );
}
