//! Turning a definition into one that Azure accepts as an update of the one that it holds.

use dscc_model::azure::limits;
use serde_json::{Map, Value as Json, json};

use crate::Definition;
use crate::expression::{literal, value_of};

const RETIRED: &str = "No longer used. It stays because Azure never lets a definition lose a parameter.";

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub body: Json,
    /// Parameters that the source no longer has. They are kept, and have no effect.
    pub retired: Vec<String>,
}

/// The definition cannot be updated, only replaced.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "Azure never lets a definition lose a parameter, and keeping {} would pass its limit of {}",
    .retired.join(", "),
    limits::PARAMETERS
)]
pub struct TooManyParameters {
    pub retired: Vec<String>,
}

impl Definition {
    /// What to compare with, and to PUT over, the `live` definition. Over its own result it gives that again.
    pub fn over(&self, live: &Json) -> Result<Update, TooManyParameters> {
        let live = &live["properties"];
        let mut body = self.body.clone();
        let properties = &mut body["properties"];
        let mut before: Map<String, Json> = live["parameters"].as_object().cloned().unwrap_or_default();
        let mut declared: Map<String, Json> =
            properties["parameters"].as_object().cloned().unwrap_or_default();

        for (name, declaration) in &mut declared {
            let known = before.keys().find(|old| old.eq_ignore_ascii_case(name)).cloned();
            let old = known.and_then(|known| before.remove(&known));
            carry_over(declaration, old.as_ref(), self.values[name].as_str().unwrap_or_default());
        }
        let mut retired: Vec<String> = before.keys().cloned().collect();
        retired.sort();
        if declared.len() + retired.len() > limits::PARAMETERS {
            return Err(TooManyParameters { retired });
        }
        let existence = &mut properties["policyRule"]["then"]["details"]["existenceCondition"]["allOf"];
        for name in &retired {
            declared.insert(name.clone(), retire(name, &before[name]));
            // Always true: Azure also refuses a parameter that the rule does not use.
            let reference = json!({ "value": value_of(name), "equals": value_of(name) });
            existence.as_array_mut().expect("our existence conditions are lists").push(reference);
        }
        properties["parameters"] = declared.into();

        if let Some(version) = raised_version(&properties["metadata"], &live["metadata"]) {
            properties["metadata"]["version"] = version.into();
        }
        Ok(Update { body, retired })
    }
}

/// The assignment is updated after the definition, so until then its old values must stay valid.
fn carry_over(declaration: &mut Json, old: Option<&Json>, assigned: &str) {
    if declaration["defaultValue"].is_null() {
        let default = old.map_or_else(|| literal(assigned).into(), |old| old["defaultValue"].clone());
        if !default.is_null() {
            declaration["defaultValue"] = default;
        }
    }
    let (Some(old), Some(fields)) = (old, declaration.as_object_mut()) else { return };
    match (fields.get_mut("allowedValues").and_then(Json::as_array_mut), old["allowedValues"].as_array()) {
        (Some(allowed), Some(formerly)) => {
            let dropped: Vec<Json> =
                formerly.iter().filter(|value| !allowed.contains(value)).cloned().collect();
            allowed.extend(dropped);
        }
        _ => {
            fields.remove("allowedValues");
        }
    }
}

/// The assignment stops giving it a value, so it needs a default.
fn retire(name: &str, old: &Json) -> Json {
    let blank = match old["type"].as_str().unwrap_or_default().to_ascii_lowercase().as_str() {
        "array" => json!([]),
        "boolean" => json!(false),
        "datetime" => json!("2000-01-01T00:00:00.0000000Z"),
        "float" | "integer" => json!(0),
        "object" => json!({}),
        _ => json!(""),
    };
    json!({ "type": old["type"], "metadata": { "displayName": name, "description": RETIRED }, "defaultValue": blank })
}

/// Azure wants a higher policy version for each new package, whether or not the author raised the version.
fn raised_version(desired: &Json, live: &Json) -> Option<String> {
    let version = |metadata: &Json| -> Option<[u64; 3]> {
        let parts = metadata["version"].as_str()?.split('.').map(|part| part.parse().ok());
        parts.collect::<Option<Vec<u64>>>()?.try_into().ok()
    };
    let hash =
        |metadata: &Json| metadata["guestConfiguration"]["contentHash"].as_str().map(str::to_ascii_uppercase);
    let [major, minor, patch] = version(live).filter(|live| Some(*live) >= version(desired))?;
    Some(format!("{major}.{minor}.{}", patch.saturating_add((hash(desired) != hash(live)).into())))
}
