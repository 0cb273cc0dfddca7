//! `Debconf`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use crate::common::check_words;
use crate::prelude::schema::*;

resource_type! {
    /// The answer to a question that a Debian package asks.
    pub struct Debconf<'a> {
        /// The question's name, as `debconf-show` lists it.
        question: &'a str = key(Type::String),
        /// Whether the question must have an answer or must have none.
        state: State = common::state(),
        /// The package that asks it.
        package: &'a str = required(Type::String),
        /// The kind of question.
        r#type: &'a str = optional(Type::one_of(&["string", "boolean", "select", "multiselect", "password"])).with_default("string"),
        /// The answer. Separate the choices of a `multiselect` with `, `. Only a `password` is kept private.
        value: Option<&'a Value> = optional(Type::union([Type::String, Type::INT, Type::Bool])).taking_secret(),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check: |properties, problems| {
            check_words(properties, Debconf::package, "a package's name", "+-._:", problems);
            check_words(properties, Debconf::question, "a question's name", "+-._/:", problems);
            common::check_single_line(properties, &[Debconf::value], problems);
            common::check_required_when_present(properties, Debconf::value, problems);
            common::check_unset_when_absent(properties, &[Debconf::value], problems);
            let Some(value) = properties.value(Debconf::value).map(dscc_model::Value::to_text) else {
                return;
            };
            if !can_be_kept(&value) {
                let message =
                    "debconf cannot keep an answer with `\\n`, a final `\\`, or a space at either end";
                problems.push(Problem::at(Debconf::value, message));
            }
            if properties.text(Debconf::r#type) == Some("boolean") && !is_boolean(&value) {
                problems
                    .push(Problem::at(Debconf::value, "the answer to a boolean question is true or false"));
            }
        },
        claims: |properties| {
            let claim = properties.text(Debconf::question).and_then(|question| {
                let question = Object::new("question", question);
                if properties.is_absent() {
                    return Some(question.claim(Debconf::state, "answer", Want::Is(Value::Null)));
                }
                Some(question.claim(
                    Debconf::value,
                    "answer",
                    Want::Is(properties.value(Debconf::value)?.to_text().into()),
                ))
            });
            claim.into_iter().collect()
        },
        ..Debconf::declaration(&[Platform::Linux])
    }
}

fn can_be_kept(answer: &str) -> bool {
    !answer.ends_with('\\') && !answer.contains("\\n") && answer.trim() == answer
}

fn is_boolean(answer: &str) -> bool {
    matches!(answer, "true" | "false")
}
