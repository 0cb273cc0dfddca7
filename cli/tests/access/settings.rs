use dscc_testkit::root::{inside, sh};

use crate::{case, write};

#[test]
fn a_shell_setting_passes_only_when_the_shell_agrees() {
    inside(|| {
        let project = case(
            r#"Setting it { path = "/etc/default/demo", format = "shell", key = "KEY", value = "good" }"#,
        );
        for line in [
            "KEY+=' more'",
            "unset -v A KEY",
            "A=1; KEY=bad",
            "export A='é b' KEY=bad",
            "[ -d / ] && KEY=bad",
            "if true; then KEY=bad; fi",
            "case a in a) KEY=bad;; esac",
            "echo KEY=bad >/dev/null",
            "A='; KEY=bad' # ; KEY=bad",
            "OTHER_KEY+=bad",
        ] {
            write("/etc/default/demo", &format!("KEY=good\n{line}\n"));
            let agrees = sh(r#". /etc/default/demo; printf %s "${KEY-}""#) == "good";
            project.report("test").has(if agrees { "it=compliant" } else { "it=unknown" });
        }
    });
}
