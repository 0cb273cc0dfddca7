//! The facts against the system's own programs, and what `dscc facts` keeps to itself.

use dscc_testkit::project::Project;
use dscc_testkit::root::inside;
use serde_json::{Value as Json, json};

use crate::{project, server};

fn reading(facts: &[&str]) -> Project {
    let file = |name| format!("File {name} {{ path = \"/opt/{name}\", content = json(fact.{name}) }}\n");
    project(&facts.iter().map(file).collect::<String>())
}

fn facts(project: &Project) -> Json {
    project.run(&["facts"]).exits(0).json()["facts"].take()
}

#[test]
fn the_system_facts_are_what_its_programs_print() {
    inside(|| {
        let project = reading(&["kernel", "memory", "virtualization", "fqdn", "passwords"]);
        let printed = |script: &str| project.sh(script).trim().to_owned();
        project.sh("hostname web1; useradd ann; useradd bob; useradd cy; useradd di
                    printf 'ann:Tr0ub4dor-x\\ndi:Tr0ub4dor-x\\n' | chpasswd; passwd -l di; passwd -d bob
                    ! hostname --fqdn");
        assert!(facts(&project)["fqdn"]["<unknown>"].as_str().unwrap().contains("web1"));

        project.sh("echo 127.0.1.1 web1.shop.example web1 >> /etc/hosts");
        let facts = facts(&project);
        assert_eq!(facts["fqdn"], printed("hostname --fqdn"));
        assert_eq!(facts["kernel"], printed("uname -r"));
        let memory = format!("{}\n{}", facts["memory"]["total_mb"], facts["memory"]["swap_mb"]);
        assert_eq!(memory, printed("free -m | awk 'NR > 1 { print $2 }'"));
        assert_eq!(facts["virtualization"]["name"], printed("systemd-detect-virt || true"));
        let accounts = printed("passwd -S --all");
        assert_eq!(facts["passwords"].as_object().unwrap().len(), accounts.lines().count());
        for line in accounts.lines() {
            let words: Vec<_> = line.split(' ').collect();
            let state = json!({ "P": "set", "L": "locked", "NP": "empty" })[words[1]].take();
            assert_eq!(facts["passwords"][words[0]], state, "{line}");
        }

        let unprivileged = "chmod 755 .; setpriv --reuid ann --regid ann --clear-groups $DSCC facts";
        assert!(printed(unprivileged).contains("\"<unknown>\": \"cannot read /etc/shadow"));
    });
}

#[test]
fn the_addresses_are_those_that_the_c_library_and_the_kernel_give() {
    inside(|| {
        let project = reading(&["address", "addresses"]);
        let none = facts(&project);
        assert_eq!(none["addresses"], json!([]));
        assert_eq!(none["address"]["<unknown>"], "there is no default route for IPv4");

        // Both ends of each pair are in the root's own network.
        project.sh("ip link add a0 type veth peer name a1; ip link add off0 type veth peer name off1
                    ip link set a0 up; ip link set a1 up
                    ip address add 10.1.0.4/24 dev a0; ip address add 10.1.0.5/24 dev a0 label a0:1
                    ip address add 10.2.0.4 peer 10.2.0.1/32 dev a1; ip address add 10.3.0.4/24 dev off0
                    ip address add fd00::4/64 dev a0 nodad || true
                    ip route add default via 10.2.0.1 metric 200; ip route add default via 10.1.0.1 metric 100");
        let facts = facts(&project);
        let all = facts["addresses"].as_array().unwrap();
        let mut found: Vec<_> = all.iter().map(|it| it["address"].as_str().unwrap()).collect();
        found.sort_unstable();
        assert_eq!(found, project.sh("hostname -I | xargs -n 1 | LC_ALL=C sort").lines().collect::<Vec<_>>());
        assert!(
            all.contains(
                &json!({ "interface": "a0", "address": "10.1.0.5", "prefix": 24, "family": "ipv4" })
            )
        );
        assert!(
            all.contains(
                &json!({ "interface": "a1", "address": "10.2.0.4", "prefix": 32, "family": "ipv4" })
            )
        );
        let route: Json = serde_json::from_str(&project.sh("ip -j route get 192.0.2.1")).unwrap();
        assert_eq!(facts["address"], route[0]["prefsrc"]);
    });
}

#[test]
fn azure_is_asked_once_and_only_by_a_configuration_that_uses_it() {
    inside(|| {
        let site = project(
            r#"File a { path = "/opt/a", content = "${fact.azure.name} ${fact.azure.resource_group}\n" }
               File b { path = "/opt/b", content = "${fact.azure.region} ${fact.azure.tags["role"]}\n" }"#,
        );
        let tags =
            json!([{ "name": "role", "value": "web;a:b" }, { "name": "db_password", "value": "hunter2-x" }]);
        let compute = json!({
            "name": "web1", "resourceGroupName": "shop", "subscriptionId": "s", "location": "uksouth", "tagsList": tags,
        });
        site.write("www/metadata/instance/compute", compute.to_string());
        let environment = server::start(&site);
        let requests =
            || site.read("server.log").matches("GET /metadata/instance/compute?api-version=").count();

        let other = reading(&["kernel"]);
        other.sh(&format!("{environment}; $DSCC apply; $DSCC facts"));
        assert_eq!(requests(), 0);
        let written = site.sh(&format!("{environment}; $DSCC apply >&2; cat /opt/a /opt/b"));
        assert_eq!((&*written, requests()), ("web1 shop\nuksouth web;a:b\n", 1));
        let saved = site.sh(&format!("{environment}; $DSCC facts"));
        assert!(saved.contains("web;a:b") && !saved.contains("hunter2"), "{saved}");

        site.write("status", "400");
        assert!(site.sh(&format!("{environment}; ! $DSCC test")).contains("reply was 400"));

        // With no curl, nothing can be asked, whatever dscc makes of this machine.
        site.sh("rm /usr/bin/curl; [ ! -d /sys/class/dmi ] || mount -t tmpfs none /sys/class/dmi");
        site.report("test").has("a=unknown b=unknown").says("neither an Azure VM nor an Arc machine");
    });
}

#[test]
fn saved_facts_hold_no_secret_and_nothing_private() {
    inside(|| {
        let project = project(
            r#"File early { path = "/opt/early", content = fact.file("/srv/link").content }
               File private { path = "/opt/1", content = fact.file("/srv/private").content }
               File hidden { path = "/opt/2", content = fact.file("/srv/closed/inside").content }
               File careless { path = "/opt/3", content = fact.file("/srv/careless").content }
               File public { path = "/opt/4", content = fact.file("/srv/public").content }
               File copy { path = "/opt/5", content = fact.file("/srv/written").content }
               Check named { assert = fact.file(trim(fact.file("/srv/private").content ?? "/")).exists }
               Check unused { assert = fact.file("/srv/unused").exists }
               File written { path = "/srv/written", content = secret.file("/srv/token") }"#,
        );
        project.sh("cd /srv; umask 22; mkdir -m 700 closed; ln -s token link; echo welcome > public
                    echo /marker | tee private closed/inside token written unused; chmod 600 private
                    echo password=marker-77 > careless");
        let saved = project.run(&["facts"]).exits(0);
        assert!(!saved.to_string().contains("marker"), "{saved}");
        assert_eq!(saved.json()["facts"]["file"]["/srv/public"]["content"], "welcome\n");
        project.write("facts.json", saved.stdout);
        let checked = project.run(&["check", "--facts", "facts.json"]).exits(0);
        checked.says("checked only in part").says("careless, copy, early, hidden, named, private, written.");
    });
}

#[test]
fn a_rendering_from_saved_facts_is_what_apply_writes() {
    inside(|| {
        let project = project(
            r#"for path in fact.glob("/srv/*.in") {
                 File copy[path] { path = "${path}.out", content = "${fact.os.id}: ${fact.file(path).content ?? ""}" }
               }"#,
        );
        project.sh("umask 22; echo 1 > /srv/a.in; echo 2 > /srv/b.in; $DSCC facts > facts.json; $DSCC apply");
        let rendered = project.run(&["render", "--facts", "facts.json", "--format", "json"]).exits(0).json();
        let resources = rendered["resources"].as_array().unwrap();
        assert_eq!(resources.len(), 2);
        for file in resources.iter().map(|it| &it["properties"]) {
            assert_eq!(file["content"], project.read(file["path"].as_str().unwrap()));
        }
    });
}

#[test]
fn the_loose_paths_are_those_that_find_lists() {
    inside(|| {
        let project = reading(&["loose_paths"]);
        project.sh("mkdir -p /srv/{open,shared,left/deep,other} /var/lib/docker; cd /srv
                    chmod 777 open; chmod 1777 shared; ln -s /etc/passwd link; mkfifo -m 666 pipe
                    mount -t tmpfs tmpfs other; install -m 666 -o 4001 /dev/null other/file
                    install -m 666 -o 4001 /dev/null /var/lib/docker/file; install -m 602 /dev/null 'a file'
                    touch left/deep/{same,another}; chown -R 4001 left; chown 4002:4003 left/deep/another; chown -h 4004 link");
        let loose = facts(&project)["loose_paths"].take();
        let found = |test: &str| {
            let paths = project
                .sh(&format!("find / -xdev -path /var/lib/docker -prune -o {test} -print | LC_ALL=C sort"));
            json!(paths.lines().collect::<Vec<_>>())
        };
        assert_eq!(loose["open_files"], found("-type f -perm -002"));
        assert_eq!(loose["open_files"], json!(["/srv/a file"]));
        assert_eq!(loose["open_folders"], found("-type d -perm -002 ! -perm -1000"));
        assert_eq!(loose["no_group"], found("-nogroup"));
        assert_eq!(loose["no_owner"], found("-nouser ! -path /srv/left/deep ! -name same"));
        assert_eq!(loose["no_owner"], json!(["/srv/left", "/srv/left/deep/another", "/srv/link"]));
    });
}

#[test]
fn password_ages_are_what_chage_has_set() {
    inside(|| {
        let project = reading(&["password_ages"]);
        project.sh("useradd ann; useradd bob; chage -d $(date -ud '-10 days' +%F) -m 1 -M 90 -W 5 -I 30 ann
                    chage -d 0 -m -1 -M -1 -W -1 -I -1 bob");
        let ages = facts(&project)["password_ages"].take();
        let ann =
            json!({ "age_days": 10, "min_days": 1, "max_days": 90, "warn_days": 5, "inactive_days": 30 });
        assert_eq!(ages["ann"], ann);
        assert_eq!(json!([ages["bob"]["age_days"], ages["bob"]["max_days"]]), json!([null, -1]));
    });
}

#[test]
fn the_listeners_are_the_sockets_that_wait_for_connections() {
    inside(|| {
        let _held =
            ["127.0.0.2:2525", "0.0.0.0:80", "[::1]:25"].map(|it| std::net::TcpListener::bind(it).unwrap());
        let _connected = std::net::TcpStream::connect("127.0.0.2:2525").unwrap();
        let expected = [("0.0.0.0", 80), ("127.0.0.2", 2525), ("::1", 25)];
        let expected = expected.map(|(address, port)| json!({ "address": address, "port": port }));
        assert_eq!(facts(&reading(&["listeners"]))["listeners"], json!(expected));
    });
}
