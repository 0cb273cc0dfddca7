//! From one of our documents and its index back to the configuration.

use std::collections::{BTreeMap, HashMap};

use dscc_model::{Builtin, Configuration, Kind, Presence, Properties, Resource, Value, text};

use crate::embedded::Values;
use crate::extras::{Extras, Stored};
use crate::index::Index;
use crate::layout::{
    self, ID, JSON, KEY, PARAMETER_CLASS, PREFIX, TITLE, USER_PREFIX, VERIFY_CLASS, WAIVED_CLASS,
};
use crate::read_error::Source;
use crate::{ReadError, mof};

/// A package's configuration, and what each of its instances stands for.
#[derive(Debug)]
pub struct Contents {
    pub configuration: Configuration,
    pub(crate) roles: HashMap<String, Role>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A position in [`Configuration::parameters`].
    Parameter(usize),
    /// A position in [`Configuration::resources`].
    Resource(usize),
    /// The one instance that carries all the parameters of an engine package.
    Parameters,
    /// A position among the rows of an engine package.
    Row(usize),
    /// The last instance, which judges the whole configuration.
    Verify,
}

/// What the portal lists for some rules of an engine package.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    /// Its `ResourceID` is `[DsccRules]` and this.
    pub key: String,
    /// Positions in [`Configuration::resources`], in order.
    pub rules: Vec<usize>,
}

impl Contents {
    /// What the instance with this key stands for.
    pub fn role(&self, key: &str) -> Option<Role> {
        self.roles.get(key).copied()
    }
}

/// Reads a file of the generated module.
pub(crate) type ReadFile<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>, ReadError>;

pub(crate) fn decode(
    index: Index,
    file: &str,
    bytes: &[u8],
    read_file: ReadFile,
) -> Result<Contents, ReadError> {
    let source = Source::decode(file, bytes)?;
    let document = source.parse()?;
    let parameters = index.parameters.iter().map(|parameter| parameter.declaration.clone()).collect();
    let Index { name, version, platform, description, script_types, imported_types, .. } = index;
    let resources = Vec::with_capacity(document.instances.len());
    let scripts = script_types.into_iter().map(|(class, script)| (class, Kind::Script(script)));
    let imported =
        imported_types.into_iter().map(|imported| (imported.class_name.clone(), Kind::Imported(imported)));
    let mut decoder = Decoder {
        contents: Contents {
            configuration: Configuration {
                name,
                version,
                platform,
                description,
                parameters,
                resources,
                modules: Vec::new(),
                metaconfig: Default::default(),
            },
            roles: HashMap::with_capacity(document.instances.len()),
        },
        kinds: scripts.chain(imported).collect(),
        imported_extras: index.imported_extras,
        values: Values::new(&document),
        files: HashMap::new(),
        read_file,
    };
    for instance in &document.instances {
        if let Some(resource_id) = instance.text("ResourceID") {
            let placed = |cause| source.error_at(instance, format!("in `{resource_id}`, {cause}"));
            decoder.instance(instance, resource_id).map_err(placed)?;
        }
    }
    let (found, expected) = (decoder.contents.configuration.resources.len(), index.resource_count);
    if found != expected {
        let found = text::count(found, "resource");
        return Err(ReadError::invalid(file, format!("it has {found}, but was built with {expected}")));
    }
    Ok(decoder.contents)
}

struct Decoder<'d, 'a> {
    contents: Contents,
    /// By class; built-ins are added as they are met.
    kinds: BTreeMap<String, Kind>,
    imported_extras: BTreeMap<String, Extras>,
    values: Values<'d, 'a>,
    /// By hash, so that content is held once however many resources use it.
    files: HashMap<String, Value>,
    read_file: ReadFile<'d>,
}

impl Decoder<'_, '_> {
    fn instance(&mut self, instance: &mof::Instance, resource_id: &str) -> Result<(), String> {
        let key = instance.text(KEY).unwrap_or_else(|| layout::split_resource_id(resource_id).1);
        let role = match instance.class {
            VERIFY_CLASS => Role::Verify,
            PARAMETER_CLASS => {
                let mut declared = self.contents.configuration.parameters.iter();
                let position = declared.position(|parameter| instance.text(ID) == Some(&parameter.name));
                Role::Parameter(position.ok_or("the parameter is not declared")?)
            }
            _ => {
                let resource = self.resource(instance, key)?;
                self.contents.configuration.resources.push(resource);
                Role::Resource(self.contents.configuration.resources.len() - 1)
            }
        };
        match self.contents.roles.insert(key.into(), role) {
            Some(_) => Err("the key is that of an earlier instance".into()),
            None => Ok(()),
        }
    }

    fn resource(&mut self, instance: &mof::Instance, key: &str) -> Result<Resource, String> {
        let extras = match instance.text(JSON) {
            Some(json) => self.extras(json)?,
            None => self.imported_extras.remove(key).unwrap_or_default(),
        };
        let is_stand_in = instance.class == WAIVED_CLASS;
        let kind = self.kind(extras.class.as_deref().filter(|_| is_stand_in).unwrap_or(instance.class))?;

        let mut properties = Properties::default();
        for (name, value) in instance.properties.iter().filter(|(_, value)| *value != mof::Value::Null) {
            if matches!(kind, Kind::Imported(_)) && !is_stand_in {
                if !layout::is_standard(name) {
                    let ty = &kind.property(name).ok_or_else(|| unknown_property(&kind, name))?.ty;
                    set(&mut properties, &kind, name, self.values.read_as(ty, value)?)?;
                }
            } else if let Some(name) = name.strip_prefix(USER_PREFIX) {
                set(&mut properties, &kind, name, self.values.read(value)?)?;
            }
        }
        for (name, stored) in extras.values {
            set(&mut properties, &kind, &name, self.restore(stored)?)?;
        }
        for (name, expr) in extras.late {
            kind.property(&name).ok_or_else(|| unknown_property(&kind, &name))?;
            properties.insert(name, expr);
        }
        let mut required =
            kind.properties().iter().filter(|property| property.presence == Presence::Required);
        if let Some(missing) = required.find(|property| !properties.has(&property.name)) {
            return Err(format!("the property `{}` is missing", missing.name));
        }

        let dependencies = self.dependencies(instance)?;
        Ok(Resource {
            id: extras.id.unwrap_or_else(|| instance.text(ID).unwrap_or(key).into()),
            title: extras.title.or_else(|| instance.text(TITLE).map(str::to_owned)),
            kind,
            properties,
            scopes: extras.scopes,
            item_name: extras.item_name,
            depends_on: extras.depends_on.unwrap_or(dependencies),
            triggers: extras.triggers,
            waiver: extras.waiver,
        })
    }

    fn kind(&mut self, class: &str) -> Result<Kind, String> {
        if let Some(kind) = self.kinds.get(class) {
            return Ok(kind.clone());
        }
        let builtin = class.strip_prefix(PREFIX).and_then(Builtin::named);
        let kind =
            Kind::Builtin(builtin.ok_or_else(|| format!("this version of dscc has no class `{class}`"))?);
        self.kinds.insert(class.into(), kind.clone());
        Ok(kind)
    }

    fn dependencies(&self, instance: &mof::Instance) -> Result<Vec<String>, String> {
        let id_of = |item: &mof::Value| {
            let resource_id = item.as_text().unwrap_or_default();
            match self.contents.role(layout::split_resource_id(resource_id).1) {
                Some(Role::Resource(position)) => {
                    Ok(self.contents.configuration.resources[position].id.clone())
                }
                _ => Err(format!("the dependency `{resource_id}` is not an earlier resource")),
            }
        };
        instance.get("DependsOn").map_or(&[][..], mof::Value::items).iter().map(id_of).collect()
    }

    fn extras(&mut self, json: &str) -> Result<Extras, String> {
        let parse = |json: &[u8]| {
            let invalid =
                |error: serde_json::Error| format!("`{JSON}` is not valid at column {}", error.column());
            serde_json::from_slice::<Extras>(json).map_err(invalid)
        };
        match parse(json.as_bytes())? {
            Extras { moved_to: Some(hash), .. } => parse(self.file(hash)?.as_bytes().unwrap_or_default()),
            extras => Ok(extras),
        }
    }

    fn restore(&mut self, stored: Stored) -> Result<Value, String> {
        match stored {
            Stored::TextFile(hash) | Stored::BinaryFile(hash) => self.file(hash),
            Stored::Scalar(value) => Ok(value),
            Stored::List(items) => items
                .into_iter()
                .map(|item| self.restore(item))
                .collect::<Result<Vec<_>, _>>()
                .map(Value::from),
            Stored::Map(entries) => {
                let restored = entries.into_iter().map(|(key, item)| Ok((key, self.restore(item)?)));
                restored.collect::<Result<Vec<_>, _>>().map(Value::map)
            }
        }
    }

    fn file(&mut self, hash: String) -> Result<Value, String> {
        if let Some(content) = self.files.get(&hash) {
            return Ok(content.clone());
        }
        if hash.len() != 64 || !hash.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err("a content file is not named by a hash".into());
        }
        let path = format!("{}/{hash}", layout::CONTENT_FOLDER);
        let bytes = (self.read_file)(&path).map_err(|error| error.to_string())?;
        if text::sha256(&bytes) != hash {
            return Err(format!("the content of `{path}` does not have that hash"));
        }
        Ok(self.files.entry(hash).or_insert(Value::from_bytes(&bytes)).clone())
    }
}

/// A value of the wrong type would look unmanaged to a provider, so it is refused here.
fn set(properties: &mut Properties, kind: &Kind, name: &str, value: Value) -> Result<(), String> {
    let ty = &kind.property(name).ok_or_else(|| unknown_property(kind, name))?.ty;
    properties.insert(name, ty.conform(&value).map_err(|_| format!("`{name}` is not of the type {ty}"))?);
    Ok(())
}

fn unknown_property(kind: &Kind, name: &str) -> String {
    format!("`{}` has no property `{name}` in this version of dscc", kind.name())
}
