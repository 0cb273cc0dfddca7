//! `Command` and `Check`: what no other type covers.

use super::{Builtin, common};
use crate::{Problem, Property, TriggerKind, Type};

pub(super) fn command() -> Builtin {
    let arguments = || Type::list(Type::String);
    Builtin {
        details: "It is drifted while `creates` is missing, while `test` exits 1, and from a change of a resource in \
            `run_on` until it has run. A `test` that exits with anything but 0 or 1 makes it unknown. After \
            running it is tested again, so a command that does not do its job fails.\n\n\
            No shell is involved. Arguments show in the process list, so pass a secret in `env` or `stdin`.",
        example: r#"File aliases { path = "/etc/aliases", content = "root: ops@example.com\n" }

Command rebuild_aliases {
  run    = ["newaliases"]
  run_on = [aliases]
}"#,
        properties: vec![
            Property::required("run", arguments(), "The program and its arguments."),
            Property::optional(
                "test",
                arguments(),
                "A program that exits 0 when all is well, and 1 when `run` is needed.",
            ),
            Property::optional("creates", Type::Path, "A path that exists once the job is done."),
            Property::optional(
                "env",
                Type::map(Type::String),
                "More environment variables, for both programs.",
            )
            .taking_secret(),
            Property::optional("stdin", Type::Bytes, "What `run` reads as its input.").taking_secret(),
            Property::optional("cwd", Type::Path, "The folder that both programs start in; otherwise `/`."),
            common::timeout("5m"),
        ],
        triggers: &[TriggerKind::Run],
        path_texts: &["run", "test", "env"],
        at_least_one_of: &["test", "creates", "run_on"],
        check: |properties, problems| {
            common::check_arguments(properties, "run", problems);
            common::check_arguments(properties, "test", problems);
            let mut names = properties.value("env").and_then(crate::Value::as_map).into_iter().flatten();
            if names.any(|(name, _)| name.is_empty() || name.contains(['=', '\0'])) {
                problems.push(Problem::at("env", "a variable's name cannot be empty or hold `=`"));
            }
        },
        ..Builtin::new("Command", "A program that runs only when it is needed.")
    }
}

pub(super) fn check() -> Builtin {
    Builtin {
        details: "It only audits. A fact that cannot be read makes it unknown.",
        example: r#"Check one_root {
  assert  = len([for user in fact.users if user.uid == 0: user.name]) == 1
  message = "Only root has user id 0"
}"#,
        properties: vec![
            Property::required("assert", Type::Bool, "What must be true."),
            Property::optional("message", Type::String, "What reports say about it."),
        ],
        can_set: false,
        ..Builtin::new("Check", "A condition on facts.")
    }
}
