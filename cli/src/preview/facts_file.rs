//! A machine's saved facts. Users keep these files and write them by hand, so every format must open for ever.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use dscc_compiler::Loader;
use dscc_model::{Configuration, Platform, Size, Source, Type, Value, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::answers::{WITHHELD, withheld};
use crate::disk::Disk;

const FORMAT: u64 = 1;
const LARGEST_MIB: usize = 32;
/// Each is the one key of an object that stands in place of a value. No tag, package or user can be called so.
const UNKNOWN_KEY: &str = "<unknown>";
const WITHHELD_KEY: &str = "<withheld>";

pub struct Facts {
    /// The file's name, for messages.
    pub name: String,
    pub platform: Platform,
    /// By fact and argument. One that could not be read is [`Value::Unreadable`].
    pub answers: BTreeMap<(Source, Option<String>), Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stored {
    format: u64,
    platform: StoredPlatform,
    /// By name, without `fact.`. One that takes an argument is an object with an answer for each.
    facts: BTreeMap<String, Json>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredPlatform {
    Linux,
    Windows,
}

impl Facts {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        // `--facts` takes every name after it.
        let is_project = path.is_dir() || path.extension().is_some_and(|it| it == "dsc");
        ensure!(
            !is_project,
            "{name} is not a file of saved facts; if it is the project, name it before --facts"
        );
        let read = || Self::parse(name.clone(), &Disk.read_argument(path)?);
        read().with_context(|| format!("cannot read the facts in {name}"))
    }

    fn parse(name: String, bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len() <= LARGEST_MIB << 20, "it is larger than the limit of {LARGEST_MIB} MiB");
        let whole = dscc_compiler::parse_json(&text::decode(bytes)?).map_err(anyhow::Error::msg)?.to_json();
        match whole["format"].as_u64() {
            Some(FORMAT) => {}
            Some(later) if later > FORMAT => bail!("it has format {later}, which needs a newer dscc"),
            _ => bail!("it has no `\"format\": {FORMAT}`, so it is not from `dscc facts`"),
        }
        let stored: Stored = serde_json::from_value(whole)?;
        let mut answers = BTreeMap::new();
        for (key, json) in &stored.facts {
            let fact = fact_called(key)?;
            let mut add = |argument: Option<String>, json| {
                let value = fact.result().conform(&decode(Some(&fact.result()), json, &name))?;
                Size::of(&value)?;
                anyhow::Ok(answers.insert((fact, argument), value))
            };
            let Some(argument_type) = fact.argument() else {
                add(None, json).with_context(|| format!("`{key}` is wrong"))?;
                continue;
            };
            for (argument, json) in json.as_object().with_context(|| format!("`{key}` is not an object"))? {
                let wrong = || format!("`{key}` is wrong for {argument:?}");
                let canonical = argument_type.parse(argument).with_context(wrong)?.to_text();
                let earlier = add(Some(canonical), json).with_context(wrong)?;
                ensure!(earlier.is_none(), "`{key}` has {argument:?} twice, in two spellings");
            }
        }
        let platform = match stored.platform {
            StoredPlatform::Linux => Platform::Linux,
            StoredPlatform::Windows => Platform::Windows,
        };
        Ok(Self { name, platform, answers })
    }

    pub fn to_json(&self) -> Stored {
        let mut facts = BTreeMap::<String, Json>::new();
        for ((fact, argument), value) in &self.answers {
            let entry = facts.entry(key_of(*fact).into()).or_default();
            match argument {
                Some(argument) => entry[argument] = encode(value),
                None => *entry = encode(value),
            }
        }
        let platform = match self.platform {
            Platform::Linux => StoredPlatform::Linux,
            Platform::Windows => StoredPlatform::Windows,
        };
        Stored { format: FORMAT, platform, facts }
    }

    pub fn answer(&self, fact: Source, argument: Option<&str>) -> Result<Value, String> {
        match self.answers.get(&(fact, argument.map(str::to_owned))) {
            Some(Value::Unreadable(why)) => Err(why.to_string()),
            Some(value) => Ok(value.clone()),
            None => Err(lacks(&self.name, &argument.map_or("it".into(), |it| format!("it for {it:?}")))),
        }
    }

    pub fn require_platform_of(&self, configuration: &Configuration) -> Result<()> {
        let (file, name, platform) = (&self.name, &configuration.name, configuration.platform);
        ensure!(
            self.platform == platform,
            "{file} is from a {} machine, and {name} is for {platform}",
            self.platform
        );
        Ok(())
    }
}

fn lacks(file: &str, what: &str) -> String {
    format!("{file} lacks {what}; run `dscc facts` again")
}

fn key_of(fact: Source) -> &'static str {
    fact.name().trim_start_matches("fact.")
}

fn fact_called(key: &str) -> Result<Source> {
    let facts = || Source::ALL.iter().copied().filter(|source| !source.is_secret());
    facts().find(|fact| key_of(*fact) == key).ok_or_else(|| {
        let close = text::closest(key.trim_start_matches("fact."), facts().map(key_of));
        let help = close.map(|close| format!("; did you mean `{close}`?")).unwrap_or_default();
        anyhow!("there is no fact {key:?}{help}")
    })
}

fn encode(value: &Value) -> Json {
    match value {
        Value::Unreadable(why) if **why == *WITHHELD => json!({ WITHHELD_KEY: true }),
        Value::Unreadable(why) => json!({ UNKNOWN_KEY: **why }),
        Value::List(items) => items.iter().map(encode).collect(),
        Value::Map(entries) => entries.iter().map(|(key, value)| (key.clone(), encode(value))).collect(),
        scalar => scalar.to_json(),
    }
}

/// A field that the file lacks fails only when it is used, so a fact can gain one, and a file can be short.
fn decode(ty: Option<&Type>, json: &Json, file: &str) -> Value {
    match (ty.map(Type::required), json) {
        (_, Json::Object(entries)) if entries.contains_key(WITHHELD_KEY) => withheld(),
        (_, Json::Object(entries)) if entries.contains_key(UNKNOWN_KEY) => {
            Value::Unreadable(Value::from_json(&entries[UNKNOWN_KEY]).to_text().into())
        }
        (Some(Type::List(item)), Json::Array(items)) => {
            Value::list(items.iter().map(|it| decode(Some(item), it, file)))
        }
        (Some(Type::Map(item)), Json::Object(entries)) => {
            Value::map(entries.iter().map(|(key, it)| (key, decode(Some(item), it, file))))
        }
        (Some(Type::Record(fields)), Json::Object(entries)) => {
            let required = fields.iter().filter(|(_, ty)| !matches!(ty, Type::Optional(_)));
            let missing = required.filter(|(name, _)| !entries.contains_key(*name));
            let missing =
                missing.map(|(name, _)| (name, Value::Unreadable(lacks(file, &format!("`{name}`")).into())));
            Value::map(
                entries.iter().map(|(name, it)| (name, decode(fields.get(name), it, file))).chain(missing),
            )
        }
        _ => Value::from_json(json),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text_or_gap() -> impl Strategy<Value = Value> {
        let unknown = ".*".prop_map(|why: String| Value::Unreadable(why.into()));
        prop_oneof![".*".prop_map(Value::from), unknown, Just(withheld())]
    }

    proptest! {
        #![proptest_config(dscc_testkit::seeded(64))]

        #[test]
        fn facts_read_back_as_they_were_written(
            packages in prop::collection::btree_map("[^<]*", text_or_gap(), 0..4),
            paths in prop::collection::vec(text_or_gap(), 0..4),
            hostname in text_or_gap(),
        ) {
            let answers = BTreeMap::from([
                ((Source::Packages, None), Value::map(packages)),
                ((Source::Glob, Some("/etc/*".into())), Value::list(paths)),
                ((Source::Hostname, None), hostname),
            ]);
            let facts = Facts { name: String::new(), platform: Platform::Linux, answers };
            let read = Facts::parse(String::new(), &serde_json::to_vec(&facts.to_json()).unwrap()).unwrap();
            // Any two unreadable values are equal, so their reasons are compared as text.
            prop_assert_eq!(format!("{:?}", read.answers), format!("{:?}", facts.answers));
        }
    }
}
