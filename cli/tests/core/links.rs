//! As root, in a folder that another user can write to.

use dscc_testkit::root::inside;

use crate::project;

const AS_USER: &str = "useradd -m mallory; echo precious > /etc/victim; chmod 600 /etc/victim; cd /home/mallory; as='setpriv --reuid mallory --regid mallory --clear-groups'";
const VICTIM: &str = "cat /etc/victim; stat -c '%U %a' /etc/victim /etc; ls /etc | wc -l";

#[test]
fn a_planted_link_redirects_nothing() {
    inside(|| {
        let project = project(
            r#"
            File content { path = "/home/mallory/a", content = "x", owner = "mallory" }
            File owned { path = "/home/mallory/b", owner = "mallory" }
            Line line { path = "/home/mallory/c", line = "x" }
            File below { path = "/home/mallory/d/victim", content = "x" }
            Directory folder { path = "/home/mallory/d", owner = "mallory", purge = true }
            File hard { path = "/home/mallory/hard", owner = "mallory" }
            Line shared { path = "/tmp/planted", line = "x" }"#,
        );
        project.sh(&format!("{AS_USER}; for name in a b c /tmp/planted; do $as ln -s /etc/victim $name; done; $as ln -s /etc d; ln /etc/victim hard"));
        let before = project.sh(VICTIM);
        let statuses = "content=corrected owned=unknown line=unknown below=unknown folder=unknown hard=failed shared=unknown";
        let outcome =
            project.run(&["apply", "--diff", "--format", "json"]).has(statuses).says("is not followed");
        assert!(!outcome.stdout.contains("precious"));
        assert_eq!(project.sh(VICTIM), before);
    });
}

#[test]
fn a_folder_that_an_acl_opens_to_another_user_is_not_trusted() {
    inside(|| {
        let project = project(r#"File hard { path = "/srv/drop/hard", mode = "0666" }"#);
        project.sh(&format!(
            "{AS_USER}; mkdir /srv/drop; setfacl -m u:mallory:rwx /srv/drop; ln /etc/victim /srv/drop/hard"
        ));
        let before = project.sh(VICTIM);
        project.report("apply").has("hard=failed").says("other users can write to");
        assert_eq!(project.sh(VICTIM), before);
    });
}

#[test]
fn roots_own_links_are_followed_and_kept() {
    inside(|| {
        let project = project(r#"Line l { path = "/etc/alias/conf", line = "x" }"#);
        project.sh("mkdir /srv/real; ln -s ../srv/real /etc/alias; ln -s ../target /srv/real/conf; touch /srv/target; $DSCC apply");
        assert_eq!(project.sh("cat /srv/target; readlink /srv/real/conf"), "x\n../target\n");
    });
}

#[test]
fn a_fifo_blocks_nothing() {
    let project = project(
        r#"
        File file { path = "$DIR/a", content = "x" }
        Line line { path = "$DIR/b", line = "x" }
        File copy { path = "$DIR/out", content = secret.file("$DIR/c") }"#,
    );
    project.sh("mkfifo a b c");
    project.report("apply").exits(1).has("file=failed line=unknown copy=unknown").says("special file");
}

#[test]
fn a_link_to_nothing_is_named_as_the_obstacle() {
    let project = project(r#"File f { path = "$DIR/link/f" }"#);
    project.sh("ln -s nowhere link");
    project.report("apply").has("f=failed").says("$DIR/link is a link to nothing");
}
