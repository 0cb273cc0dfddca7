//! `<Name>.metaconfig.json`: what a package tells the agent about itself.

use dscc_model::{Configuration, dsc, text};
use serde_json::{Map, Value as Json, json};

use crate::ReadError;

const FREQUENCY: &str = "configurationModeFrequencyMins";

/// The default stands for a package without the file. Early ones have none, and only audit.
#[derive(Debug, Default)]
pub struct MetaconfigFile {
    pub can_set: bool,
    pub version: Option<String>,
    pub frequency_minutes: Option<u32>,
    /// What else it holds, which no configuration can express.
    pub others: Map<String, Json>,
}

impl MetaconfigFile {
    pub fn name(configuration: &str) -> String {
        format!("{configuration}.metaconfig.json")
    }

    /// Keys may be in any letter case, as PowerShell reads them.
    pub fn read(file: &str, bytes: &[u8]) -> Result<Self, ReadError> {
        let json = text::decode(bytes).map_err(|error| ReadError::invalid(file, error))?;
        let entries: Map<String, Json> =
            serde_json::from_str(&json).map_err(|error| ReadError::invalid(file, error))?;
        let mut found = Self::default();
        for (key, value) in entries {
            let is = |name: &str| key.eq_ignore_ascii_case(name);
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            if is("Type") && ["Audit", "AuditAndSet"].iter().any(|known| known.eq_ignore_ascii_case(&text)) {
                found.can_set = text.eq_ignore_ascii_case("AuditAndSet");
            } else if is("Version") && value.is_string() {
                found.version = Some(text);
            } else if is(FREQUENCY)
                && let Ok(minutes) = text.parse()
            {
                found.frequency_minutes = Some(minutes);
            } else {
                found.others.insert(key, value);
            }
        }
        Ok(found)
    }

    /// Gives a configuration that was read from the same package what this file says.
    pub fn apply_to(&self, configuration: &mut Configuration) {
        let audit_only = !self.can_set && configuration.resources.iter().any(|resource| resource.can_set());
        configuration.metaconfig = dsc::Metaconfig { audit_only, frequency_minutes: self.frequency_minutes };
    }

    pub(crate) fn write(configuration: &Configuration) -> String {
        let package_type = if configuration.can_set() { "AuditAndSet" } else { "Audit" };
        let mut json = json!({ "Type": package_type, "Version": configuration.version });
        if let Some(minutes) = configuration.metaconfig.frequency_minutes {
            json[FREQUENCY] = minutes.into();
        }
        format!("{json:#}\n")
    }
}
