//! Finds each type's schema, page and provider in its folder. A folder that lacks one does not compile.

use std::sync::LazyLock;

use dscc_model::Builtin;

#[cfg(linux_providers)]
use crate::linux::provider::{AnyProvider, Desired, Provider};
use crate::types;

macro_rules! register {
    ($($folder:ident),*) => {
        const SCHEMAS: &[fn() -> Builtin] = &[$(types::$folder::schema),*];

        const PAGES: &[&str] = &[$(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/types/", stringify!($folder), "/page.md"))
        ),*];

        #[cfg(linux_providers)]
        static PROVIDERS: &[AnyProvider] = &[$(AnyProvider {
            test: |machine, instance, findings| {
                <types::$folder::Registered as Provider>::test(machine, &Desired::of(instance)?, findings)
            },
            set: |writer, instance| <types::$folder::Registered as Provider>::set(writer, &Desired::of(instance)?),
            defers: <types::$folder::Registered as Provider>::DEFERS,
            finish: <types::$folder::Registered as Provider>::finish,
            is_written_ahead: <types::$folder::Registered as Provider>::is_written_ahead,
        }),*];
    };
}

// build.rs writes one call of `register!`.
include!(concat!(env!("OUT_DIR"), "/types.rs"));

static ALL: LazyLock<Vec<Builtin>> = LazyLock::new(|| SCHEMAS.iter().map(|schema| schema()).collect());

/// Every built-in type, for every platform, in the order of their folders.
pub fn all() -> &'static [Builtin] {
    &ALL
}

pub fn named(name: &str) -> Option<&'static Builtin> {
    position(name).map(|position| &ALL[position])
}

fn position(name: &str) -> Option<usize> {
    ALL.iter().position(|builtin| builtin.name == name)
}

/// The parts of a type's manual page that do not follow from its schema.
pub struct Page {
    /// Instances as they would stand inside a `configuration`. The tests compile it.
    pub example: &'static str,
    /// Markdown: what is judged, what Set does, and what it was tested against.
    pub behaviour: &'static str,
}

pub fn page(builtin: &Builtin) -> Page {
    let parts = position(builtin.name).and_then(|at| PAGES[at].strip_prefix("```dsc")?.split_once("\n```"));
    let (example, behaviour) = parts.expect("each page.md starts with its example");
    Page { example: example.trim(), behaviour: behaviour.trim() }
}

#[cfg(linux_providers)]
pub fn provider(name: &str) -> Option<&'static AnyProvider> {
    position(name).map(|position| &PROVIDERS[position])
}
