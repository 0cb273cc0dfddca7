//! What an engine says that it knows.
//!
//! Every engine holds its description as plain bytes, so dscc can read it without running the program. A build
//! takes the classes from it, and refuses what it does not list. That is why a pinned engine gives the same
//! package under a later dscc.

use std::collections::{BTreeMap, BTreeSet};

use dscc_model::{Builtin, Function, Platform, Source};
use serde::{Deserialize, Serialize};

use crate::layout::FORMAT;
use crate::{powershell, wire};

/// Starts a description. The format number and a semicolon follow, then JSON, and then a NUL.
pub const ENGINE_MARKER: &str = "dscc-engine-format=";

/// What a package may hold besides values: the forms of expressions and types, and the fields of an instance's
/// JSON property. Whoever adds one lists it here, and names it where `encode/support.rs` looks for it.
const FEATURES: [&str; 4] = [
    "value parameter read variable list map text unary binary if index field for call conform",
    "string int float bool bytes mode path regex duration literal union optional set record",
    "moved_to class id title controls values late scopes item_name depends_on triggers waiver late_waivers window",
    "script_user reverts audit_only",
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Knowledge {
    /// Left out for Linux.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    platform: Option<wire::Platform>,
    pub(crate) types: BTreeMap<String, KnownType>,
    pub(crate) functions: BTreeSet<String>,
    /// Facts and secrets, with the types of their results.
    pub(crate) facts: BTreeMap<String, wire::Type>,
    pub(crate) features: BTreeSet<String>,
    /// The classes and scripts that go into its packages, by file name.
    pub(crate) files: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct KnownType {
    pub properties: BTreeMap<String, KnownProperty>,
    pub triggers: Vec<wire::TriggerKind>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct KnownProperty {
    pub ty: wire::Type,
    pub presence: wire::Presence,
    pub takes_secret: bool,
}

impl KnownType {
    pub fn of(builtin: &Builtin) -> Self {
        let properties = builtin.properties.iter().map(|property| {
            let (ty, presence) = ((&property.ty).into(), (&property.presence).into());
            (property.name.clone(), KnownProperty { ty, presence, takes_secret: property.takes_secret })
        });
        Self { properties: properties.collect(), triggers: wire::each(builtin.triggers.iter().copied()) }
    }
}

impl Knowledge {
    /// That of a Linux engine which is built from this source.
    pub fn current() -> Self {
        Self::current_on(Platform::Linux)
    }

    pub fn current_on(platform: Platform) -> Self {
        let types = dscc_resources::all().iter().filter_map(|it| dscc_resources::on(platform, it.name));
        let facts = Source::ALL.iter().filter(|source| source.platforms().contains(&platform));
        let words = [wire::UnaryOp::WORDS, wire::BinaryOp::WORDS, wire::Interpreter::WORDS].concat();
        let features = FEATURES.iter().flat_map(|line| line.split(' ')).chain(words);
        Self {
            platform: (platform != Platform::Linux).then(|| platform.into()),
            types: types.map(|it| (it.name.into(), KnownType::of(it))).collect(),
            functions: Function::ALL.iter().map(|function| function.name().into()).collect(),
            facts: facts.map(|it| (it.name().into(), (&it.result()).into())).collect(),
            features: features.map(str::to_owned).collect(),
            files: powershell::engine_files(platform),
        }
    }

    pub fn platform(&self) -> Platform {
        self.platform.map_or(Platform::Linux, Into::into)
    }

    /// The bytes that an engine holds.
    pub fn description(&self) -> String {
        let json = serde_json::to_string(self).expect("all keys are strings");
        format!("{ENGINE_MARKER}{FORMAT};{json}\0")
    }

    /// Finds the format number in a program, and the JSON after it.
    pub fn find(program: &[u8]) -> Option<(u32, &[u8])> {
        let marker = ENGINE_MARKER.as_bytes();
        // The bare marker may stand in the program too, so only one that a number follows counts.
        (0..program.len()).filter(|&at| program[at] == marker[0]).find_map(|at| {
            let rest = program[at..].strip_prefix(marker)?;
            let length = rest.iter().take(10).position(|&byte| byte == b';')?;
            let format = str::from_utf8(&rest[..length]).ok()?.parse().ok()?;
            Some((format, rest[length + 1..].split(|&byte| byte == 0).next()?))
        })
    }

    pub fn from_json(json: &[u8]) -> Option<Self> {
        let knowledge: Self = serde_json::from_slice(json).ok()?;
        knowledge.files.contains_key(powershell::CLASSES_FILE).then_some(knowledge)
    }
}
