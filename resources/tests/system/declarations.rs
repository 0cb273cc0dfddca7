use dscc_model::{Builtin, Claimant, Kind, Properties, Value, conflicts};
use serde_json::json;

fn instance(name: &str, json: &serde_json::Value) -> (&'static Builtin, Properties) {
    let builtin = dscc_resources::named(name).unwrap();
    let entries = json.as_object().unwrap().iter();
    let mut properties: Properties = entries.map(|(name, value)| (name, Value::from_json(value))).collect();
    properties.fill_defaults(&builtin.properties);
    (builtin, properties)
}

#[test]
fn mistakes_are_found_before_any_machine_sees_them() {
    let url = "https://example.com/a";
    for (name, json, expected) in [
        ("Package", json!({"names": ["git curl"]}), "not a package's name"),
        ("Package", json!({"names": ["--purge"]}), "not a package's name"),
        ("Package", json!({"names": ["git-"]}), "ends in `-`"),
        ("Package", json!({"names": ["a"], "source": url}), "needs `sha256`"),
        ("Package", json!({"names": ["a"], "classic": true}), "needs `manager = \"snap\"`"),
        ("Package", json!({"names": ["a"], "purge": true}), "`purge` needs"),
        ("Package", json!({"names": ["a"], "state": "absent", "version": "1"}), "means nothing"),
        ("PackageRepository", json!({"name": "a", "url": url}), "key is missing"),
        ("PackageRepository", json!({"name": "a", "url": url, "unsigned": false}), "key is missing"),
        (
            "PackageRepository",
            json!({"name": "../a", "url": url, "unsigned": true}),
            "not a repository's name",
        ),
        (
            "PackageRepository",
            json!({"name": "a", "url": url, "unsigned": true, "suites": ["b"]}),
            "`components`",
        ),
        (
            "Debconf",
            json!({"package": "a", "question": "a/b", "type": "boolean", "value": "yes"}),
            "true or false",
        ),
        ("Service", json!({"name": "a", "running": true, "masked": true}), "cannot be running"),
        ("Service", json!({"name": "getty@", "running": true}), "template"),
        ("Sysctl", json!({"key": "net/../../x", "value": 1}), "names joined by dots"),
        ("Mount", json!({"path": "/a", "options": ["ro,nodev"]}), "not one mount option"),
        ("Mount", json!({"path": "/a", "options": ["ro", "rw"]}), "contradict"),
        (
            "Mount",
            json!({"path": "/a", "options": ["uid=1"], "forbidden_options": ["uid"]}),
            "required and forbidden",
        ),
        ("Mount", json!({"path": "/a", "options": ["nofail"], "persist": false}), "only in fstab"),
        ("KernelModule", json!({"name": "a", "parameters": {"b": "c d"}}), "space or a quote"),
        ("KernelArgument", json!({"name": "audit=1"}), "cannot hold a `=`"),
        ("KernelArgument", json!({"name": "a", "value": "b;c"}), "only letters"),
        ("Timezone", json!({"name": "../etc/passwd"}), "not a time zone"),
        ("Locale", json!({"name": "C", "state": "absent", "default": true}), "cannot be the default"),
        ("Swap", json!({"path": "all"}), "needs `state"),
        ("Swap", json!({"path": "swapfile"}), "absolute path"),
        ("Swap", json!({"path": "/dev/sdb", "size_mb": 8}), "used whole"),
        ("AuditRules", json!({"name": "a", "rules": ["-w /a -k b c"]}), "stray space"),
        ("AuditRules", json!({"name": "a", "rules": ["-w /a", "-w /a/"]}), "repeats"),
        ("SELinux", json!({"ports": {"22": "ssh_port_t"}}), "not a port"),
    ] {
        let (builtin, properties) = instance(name, &json);
        let mut problems = Vec::new();
        (builtin.check)(&properties, &mut problems);
        assert!(matches!(&problems[..], [only] if only.message.contains(expected)), "{json}: {problems:?}");
    }
}

#[test]
fn two_instances_conflict_only_when_no_machine_could_satisfy_both() {
    let package = |more: serde_json::Value| json!([{"names": ["a"], "version": "2.0-1"}, more]);
    let mount = |more: serde_json::Value| json!([{"path": "/a", "options": ["noexec", "vers=4.1"]}, more]);
    for (name, pair, is_conflict) in [
        ("Package", package(json!({"names": ["b", "a"], "state": "absent"})), true),
        ("Package", package(json!({"names": ["a"], "state": "absent", "manager": "snap"})), false),
        ("Package", package(json!({"names": ["a"], "version": "2.*"})), false),
        ("Package", package(json!({"names": ["a"], "version": "3.*"})), true),
        ("Package", package(json!({"names": ["a"], "min_version": "1.9"})), false),
        ("Package", package(json!({"names": ["a"], "min_version": "2.1"})), true),
        ("Service", json!([{"name": "a", "running": true}, {"name": "a.service", "masked": true}]), true),
        ("Service", json!([{"name": "a", "running": true}, {"name": "a.socket", "masked": true}]), false),
        ("Sysctl", json!([{"key": "a.b", "value": 16}, {"key": "a/b", "value": "0x10"}]), false),
        ("Sysctl", json!([{"key": "a.b", "value": 1}, {"key": "a/b", "value": 0}]), true),
        ("KernelModule", json!([{"name": "a-b"}, {"name": "a_b", "state": "blocked"}]), true),
        ("KernelArgument", json!([{"name": "a-b", "value": 1}, {"name": "a_b", "value": "2"}]), true),
        ("KernelArgument", json!([{"name": "a", "value": 1}, {"name": "a", "state": "absent"}]), true),
        (
            "KernelArgument",
            json!([{"name": "a", "value": 1}, {"name": "a", "value": 0, "state": "absent"}]),
            false,
        ),
        (
            "KernelArgument",
            json!([{"name": "console", "value": "a"}, {"name": "console", "value": "b"}]),
            false,
        ),
        ("KernelArgument", json!([{"name": "ip", "value": "a"}, {"name": "ip", "state": "absent"}]), true),
        ("Timezone", json!([{"name": "US/Eastern"}, {"name": "Asia/Tokyo"}]), true),
        ("Locale", json!([{"name": "C", "default": true}, {"name": "de_DE", "default": true}]), true),
        ("Locale", json!([{"name": "de_DE.UTF-8"}, {"name": "de_DE.utf8", "state": "absent"}]), true),
        ("Swap", json!([{"path": "/a"}, {"path": "all", "state": "absent"}]), true),
        ("Swap", json!([{"path": "/a"}, {"path": "/ab", "state": "absent"}]), false),
        ("Mount", mount(json!({"path": "/a", "options": ["nodev", "nfsvers=4"]})), false),
        ("Mount", mount(json!({"path": "/a", "options": ["exec"]})), true),
        ("Mount", mount(json!({"path": "/a", "forbidden_options": ["noexec"]})), true),
        ("Mount", mount(json!({"path": "/a", "state": "absent"})), true),
        ("AuditRules", json!([{"name": "a", "rules": ["-b 1"]}, {"name": "b", "rules": ["-b 2"]}]), true),
        ("SELinux", json!([{"booleans": {"a": true}}, {"booleans": {"b": false}}]), false),
        ("SELinux", json!([{"booleans": {"a": true}}, {"booleans": {"a": false}}]), true),
    ] {
        assert_eq!(are_in_conflict([(name, &pair[0]), (name, &pair[1])]), is_conflict, "{pair}");
    }
}

#[test]
fn whoever_owns_the_file_must_agree() {
    let fstab = |content| ("File", json!({"path": "/etc/fstab", "content": content}));
    let selinux = |line| ("Line", json!({"path": "/etc/selinux/config", "line": line}));
    let mount = ("Mount", json!({"path": "/a", "source": "/dev/b", "fstype": "xfs", "options": ["nodev"]}));
    let enforcing = ("SELinux", json!({"mode": "enforcing"}));
    let repository = ("PackageRepository", json!({"name": "a", "state": "absent"}));
    for (own, other, is_conflict) in [
        (&mount, fstab("UUID=1 /a xfs rw,nodev\n"), false),
        (&mount, fstab("UUID=1 /a xfs rw\n"), true),
        (&mount, fstab("# Nothing.\n"), true),
        (&enforcing, selinux("SELINUX=enforcing"), false),
        (&enforcing, selinux("SELINUXTYPE=mls"), false),
        (&enforcing, selinux("SELINUX=disabled"), true),
        (&repository, ("File", json!({"path": "/etc/yum.repos.d/a.repo", "content": ""})), true),
    ] {
        assert_eq!(are_in_conflict([(own.0, &own.1), (other.0, &other.1)]), is_conflict, "{other:?}");
    }
}

fn are_in_conflict(pair: [(&str, &serde_json::Value); 2]) -> bool {
    let pair =
        pair.map(|(name, json)| instance(name, json)).map(|(builtin, it)| (Kind::Builtin(builtin), it));
    let claimant =
        |index: usize| Claimant { index, kind: &pair[index].0, properties: &pair[index].1, scopes: &[] };
    !conflicts([0, 1].map(claimant)).is_empty()
}
