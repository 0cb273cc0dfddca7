//! The declarations of parameters, of users' own types and of imported ones.

use std::collections::BTreeMap;

use dscc_model::{self as model, dsc};
use serde::{Deserialize, Serialize};

use super::{Type, Value, each};

words!(Platform: model::Platform { Linux "linux", Windows "windows", });

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Parameter {
    pub name: String,
    ty: Type,
    default: Option<Value>,
    description: Option<String>,
}

impl From<&model::Parameter> for Parameter {
    fn from(model::Parameter { name, ty, default, description }: &model::Parameter) -> Self {
        let default = default.as_ref().map(Value::from);
        Self { name: name.clone(), ty: ty.into(), default, description: description.clone() }
    }
}

impl From<Parameter> for model::Parameter {
    fn from(Parameter { name, ty, default, description }: Parameter) -> Self {
        Self { name, ty: ty.into(), default: default.map(Into::into), description }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Presence {
    Required,
    Optional,
    Default(Value),
}

impl From<&model::Presence> for Presence {
    fn from(presence: &model::Presence) -> Self {
        match presence {
            model::Presence::Required => Self::Required,
            model::Presence::Optional => Self::Optional,
            model::Presence::Default(value) => Self::Default(value.into()),
        }
    }
}

impl From<Presence> for model::Presence {
    fn from(presence: Presence) -> Self {
        match presence {
            Presence::Required => Self::Required,
            Presence::Optional => Self::Optional,
            Presence::Default(value) => Self::Default(value.into()),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Property {
    name: String,
    ty: Type,
    presence: Presence,
    is_key: bool,
    takes_secret: bool,
    is_condition: bool,
    doc: String,
}

impl From<&model::Property> for Property {
    fn from(property: &model::Property) -> Self {
        Self {
            name: property.name.clone(),
            ty: (&property.ty).into(),
            presence: (&property.presence).into(),
            is_key: property.is_key,
            takes_secret: property.takes_secret,
            is_condition: property.is_condition,
            doc: property.doc.clone(),
        }
    }
}

impl From<Property> for model::Property {
    fn from(Property { name, ty, presence, is_key, takes_secret, is_condition, doc }: Property) -> Self {
        Self { name, ty: ty.into(), presence: presence.into(), is_key, takes_secret, is_condition, doc }
    }
}

words!(Interpreter: model::Interpreter { Sh "sh", Bash "bash", Python "python", Pwsh "pwsh", });

#[derive(Debug, Serialize, Deserialize)]
struct Script {
    interpreter: Interpreter,
    text: String,
}

#[derive(Debug, Serialize, Deserialize)]
struct Duration {
    secs: u64,
    nanos: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ScriptType {
    name: String,
    properties: Vec<Property>,
    get: Option<Script>,
    test: Option<Script>,
    set: Option<Script>,
    timeout: Duration,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    user: Option<ScriptUser>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ScriptUser {
    Named(String),
    Property(String),
}

impl From<&model::ScriptType> for ScriptType {
    fn from(
        model::ScriptType { name, properties, get, test, set, timeout, user }: &model::ScriptType,
    ) -> Self {
        let [get, test, set] = [get, test, set].map(|body| {
            body.as_ref().map(|body| Script { interpreter: body.interpreter.into(), text: body.text.clone() })
        });
        let timeout = Duration { secs: timeout.as_secs(), nanos: timeout.subsec_nanos() };
        let user = user.clone().map(|user| match user {
            model::ScriptUser::Named(name) => ScriptUser::Named(name),
            model::ScriptUser::Property(name) => ScriptUser::Property(name),
        });
        Self { name: name.clone(), properties: each(properties), get, test, set, timeout, user }
    }
}

impl From<ScriptType> for model::ScriptType {
    fn from(ScriptType { name, properties, get, test, set, timeout, user }: ScriptType) -> Self {
        let [get, test, set] = [get, test, set].map(|body| {
            body.map(|Script { interpreter, text }| model::Script { interpreter: interpreter.into(), text })
        });
        let timeout = std::time::Duration::from_secs(timeout.secs)
            .saturating_add(std::time::Duration::from_nanos(timeout.nanos.into()));
        let user = user.map(|user| match user {
            ScriptUser::Named(name) => model::ScriptUser::Named(name),
            ScriptUser::Property(name) => model::ScriptUser::Property(name),
        });
        Self { name, properties: each(properties), get, test, set, timeout, user }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Implementation {
    Class,
    Schema { script: Option<String> },
    Unknown,
}

#[derive(Debug, Serialize, Deserialize)]
struct Credential {
    path: String,
    is_required: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ImportedType {
    friendly_name: String,
    pub class_name: String,
    module_name: String,
    module_version: String,
    implementation: Implementation,
    properties: Vec<Property>,
    mof_types: BTreeMap<String, String>,
    read_only: Vec<String>,
    credentials: Vec<Credential>,
    may_ask_for_restart: bool,
}

impl From<&dsc::ResourceType> for ImportedType {
    fn from(of_type: &dsc::ResourceType) -> Self {
        let credential =
            |it: &dsc::Credential| Credential { path: it.path.clone(), is_required: it.is_required };
        Self {
            friendly_name: of_type.friendly_name.clone(),
            class_name: of_type.class_name.clone(),
            module_name: of_type.module_name.clone(),
            module_version: of_type.module_version.clone(),
            implementation: match &of_type.implementation {
                dsc::Implementation::Class => Implementation::Class,
                dsc::Implementation::Schema { script } => Implementation::Schema { script: script.clone() },
                dsc::Implementation::Unknown => Implementation::Unknown,
            },
            properties: each(&of_type.properties),
            mof_types: of_type.mof_types.clone(),
            read_only: of_type.read_only.clone(),
            credentials: of_type.credentials.iter().map(credential).collect(),
            may_ask_for_restart: of_type.may_ask_for_restart,
        }
    }
}

impl From<ImportedType> for dsc::ResourceType {
    fn from(of_type: ImportedType) -> Self {
        let credential = |Credential { path, is_required }| dsc::Credential { path, is_required };
        Self {
            friendly_name: of_type.friendly_name,
            class_name: of_type.class_name,
            module_name: of_type.module_name,
            module_version: of_type.module_version,
            implementation: match of_type.implementation {
                Implementation::Class => dsc::Implementation::Class,
                Implementation::Schema { script } => dsc::Implementation::Schema { script },
                Implementation::Unknown => dsc::Implementation::Unknown,
            },
            properties: each(of_type.properties),
            mof_types: of_type.mof_types,
            read_only: of_type.read_only,
            credentials: of_type.credentials.into_iter().map(credential).collect(),
            may_ask_for_restart: of_type.may_ask_for_restart,
        }
    }
}
