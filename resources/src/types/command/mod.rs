//! `Command`.

#[cfg(providers)]
pub(crate) mod provider;

use std::time::Duration;

use dscc_model::TriggerKind;

use crate::prelude::schema::*;

resource_type! {
    /// A program that runs only when it is needed.
    pub struct Command<'a> {
        /// The program and its arguments.
        run: Vec<&'a str> = required(Type::list(Type::String)),
        /// A program, with its arguments, that exits with 0 when all is well and with 1 when `run` is needed.
        test: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// A path that exists once the job is done.
        creates: Option<&'a str> = optional(Type::Path),
        /// Extra environment variables for `run` and `test`.
        env: Option<&'a Map> = optional(Type::map(Type::String)).taking_secret(),
        /// What `run` reads as its input.
        stdin: Option<&'a [u8]> = optional(Type::Bytes).taking_secret(),
        /// The user that `run` and `test` run as, by name or number.
        user: Option<&'a str> = optional(Type::String),
        /// The folder that `run` and `test` start in. By default it is the home of `user`, or else `/` on Linux and
        /// `System32` on Windows.
        cwd: Option<&'a str> = optional(Type::Path),
        timeout: Duration = common::timeout("5m"),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        triggers: &[TriggerKind::Run],
        path_texts: &[Command::run, Command::test, Command::env],
        at_least_one_of: &["test", "creates", "run_on"],
        linux_only: &[Command::user],
        check: |properties, problems| {
            common::check_not_blank(properties, &[Command::user], problems);
            common::check_arguments(properties, Command::run, problems);
            common::check_arguments(properties, Command::test, problems);
            let mut names =
                properties.value(Command::env).and_then(dscc_model::Value::as_map).into_iter().flatten();
            if names.any(|(name, _)| name.is_empty() || name.contains(['=', '\0'])) {
                problems.push(Problem::at(Command::env, "a variable's name cannot be empty or hold `=`"));
            }
        },
        ..Command::declaration(&[Platform::Linux, Platform::Windows])
    }
}
