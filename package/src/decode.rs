//! From one of our documents and its index back to the configuration.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use dscc_model::{Configuration, Kind, Presence, Properties, Removed, Resource, Type, Value, text};

use crate::embedded::Values;
use crate::extras::{Extras, Stored};
use crate::index::{EnginePart, Index};
use crate::layout::{
    self, ENGINE_DOCUMENT, ID, INDEX_FILE, JSON, KEY, PARAMETER_CLASS, PARAMETERS_KEY, PREFIX, ROW, TITLE,
    USER_PREFIX, VERIFY_CLASS, VERIFY_PREFIX,
};
use crate::read_error::Source;
use crate::{ReadError, mof, wire};

/// A package's configuration, and what each instance of its root MOF stands for.
#[derive(Debug)]
pub struct Contents {
    pub configuration: Configuration,
    /// In the order of the parameters' declarations.
    pub targets: Vec<ParameterTarget>,
    /// Empty unless it is an engine package of format 2 or later.
    pub rows: Vec<Row>,
    /// Tells this configuration from any other. Empty in a package that another tool made.
    pub digest: String,
    /// By key, in lower case.
    pub(crate) roles: HashMap<String, Role>,
}

/// Where Azure must put a parameter's value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ParameterTarget {
    pub name: String,
    /// `ResourceID;Property`.
    pub target: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A position in [`Configuration::parameters`]. Only format 1 has an instance for each.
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
    /// With no instance yet.
    pub fn new(configuration: Configuration, targets: Vec<ParameterTarget>) -> Self {
        Self { configuration, targets, rows: Vec::new(), digest: String::new(), roles: HashMap::new() }
    }

    /// What the instance with this key stands for.
    pub fn role(&self, key: &str) -> Option<Role> {
        self.roles.get(&key.to_ascii_lowercase()).copied()
    }

    /// Gives the instances of an engine package their roles.
    pub(crate) fn show_as_rows(&mut self, rows: Vec<Row>, agent_only: &[(String, usize)], digest: String) {
        let keys = rows.iter().map(|row| row.key.to_ascii_lowercase());
        self.roles = keys.zip((0..).map(Role::Row)).collect();
        self.roles.extend(agent_only.iter().map(|(key, at)| (key.to_ascii_lowercase(), Role::Resource(*at))));
        if !self.targets.is_empty() {
            self.roles.insert(PARAMETERS_KEY.into(), Role::Parameters);
        }
        self.roles.insert(format!("{VERIFY_PREFIX}{digest}"), Role::Verify);
        (self.rows, self.digest) = (rows, digest);
    }
}

/// Reads a file of the generated module.
pub(crate) type ReadFile<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>, ReadError>;

/// Reads an engine package from the files of its generated module. Imported modules are not loaded.
pub fn read_module(read_file: impl Fn(&str) -> std::io::Result<Vec<u8>>) -> Result<Contents, ReadError> {
    let read = |file: &str| read_file(file).map_err(|error| ReadError::unreadable(file, error));
    let index = Index::read(&read(INDEX_FILE)?)?;
    if index.engine.is_none() {
        return Err(ReadError::invalid(INDEX_FILE, "it is not that of a package for this engine"));
    }
    decode(index, ENGINE_DOCUMENT, &read(ENGINE_DOCUMENT)?, &read)
}

pub(crate) fn targets(index: &Index) -> Vec<ParameterTarget> {
    let parameters = index.parameters.iter();
    parameters
        .map(|it| ParameterTarget { name: it.declaration.name.clone(), target: it.target.clone() })
        .collect()
}

pub(crate) fn decode(
    index: Index,
    file: &str,
    bytes: &[u8],
    read_file: ReadFile,
) -> Result<Contents, ReadError> {
    let source = Source::decode(file, bytes)?;
    let document = source.parse()?;
    let targets = targets(&index);
    let has_rows = index.engine.is_some();
    let EnginePart { digest, rows, reverts, window, frequency_minutes, defaults, agent_only } =
        index.engine.unwrap_or_default();
    let configuration = Configuration {
        name: index.name,
        version: index.version,
        platform: index.platform.into(),
        description: index.description,
        rows,
        removed: if reverts { Removed::Revert } else { Removed::Keep },
        window: window.map(Into::into),
        parameters: index.parameters.into_iter().map(|it| it.declaration.into()).collect(),
        resources: Vec::with_capacity(document.instances.len()),
        modules: Vec::new(),
        metaconfig: dscc_model::dsc::Metaconfig { frequency_minutes, ..Default::default() },
    };
    let scripts =
        index.script_types.into_iter().map(|(class, it)| (class, Kind::Script(Arc::new(it.into()))));
    let imported = index
        .imported_types
        .into_iter()
        .map(|it| (it.class_name.clone(), Kind::Imported(Arc::new(it.into()))));
    let mut decoder = Decoder {
        contents: Contents::new(configuration, targets),
        kinds: scripts.chain(imported).collect(),
        defaults,
        imported_extras: index.imported_extras,
        values: Values::new(&document),
        files: HashMap::new(),
        read_file,
    };
    let (mut row_keys, mut instances) = (Vec::new(), 0);
    for instance in &document.instances {
        if let Some(resource_id) = instance.text("ResourceID") {
            let placed = |cause| source.error_at(instance, format!("in `{resource_id}`, {cause}"));
            decoder.instance(instance, resource_id).map_err(placed)?;
            if has_rows
                && !decoder
                    .contents
                    .configuration
                    .resources
                    .last()
                    .is_some_and(Resource::is_left_to_the_agent)
            {
                let key = instance.text(ROW).ok_or_else(|| placed(format!("`{ROW}` is missing")))?;
                row_keys.push((instances, key));
            }
            instances += 1;
        }
    }
    let mut contents = decoder.contents;
    let (found, expected) = (contents.configuration.resources.len(), index.resource_count);
    let listed = if has_rows { instances } else { found };
    if found != expected || listed > found {
        let found = text::count(listed, "resource");
        return Err(ReadError::invalid(file, format!("it has {found}, but was built with {expected}")));
    }
    if has_rows {
        if agent_only.iter().any(|(_, position)| *position >= found) {
            return Err(ReadError::invalid(INDEX_FILE, "it names a resource that the package does not have"));
        }
        contents.show_as_rows(gather(row_keys), &agent_only, digest);
    }
    Ok(contents)
}

/// Makes rows of each resource's position and key, in the order in which the keys first appear.
pub(crate) fn gather<'a>(keys: impl IntoIterator<Item = (usize, &'a str)>) -> Vec<Row> {
    let (mut rows, mut by_key) = (Vec::new(), HashMap::new());
    for (position, key) in keys {
        let row = *by_key.entry(key).or_insert(rows.len());
        if row == rows.len() {
            rows.push(Row { key: key.into(), rules: Vec::new() });
        }
        rows[row].rules.push(position);
    }
    rows
}

struct Decoder<'d, 'a> {
    contents: Contents,
    /// By class; built-ins are added as they are met.
    kinds: BTreeMap<String, Kind>,
    defaults: BTreeMap<String, BTreeMap<String, wire::Value>>,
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
            VERIFY_CLASS => {
                self.contents.digest = key.trim_start_matches(VERIFY_PREFIX).into();
                Role::Verify
            }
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
        match self.contents.roles.insert(key.to_ascii_lowercase(), role) {
            Some(_) => Err("the key is that of an earlier instance".into()),
            None => Ok(()),
        }
    }

    fn resource(&mut self, instance: &mof::Instance, key: &str) -> Result<Resource, String> {
        let extras = match instance.text(JSON) {
            Some(json) => self.extras(json)?,
            None => self.imported_extras.remove(key).unwrap_or_default(),
        };
        let is_stand_in = extras.class.is_some();
        let kind = self.kind(extras.class.as_deref().unwrap_or(instance.class))?;

        let mut properties = Properties::default();
        for (name, value) in instance.properties.iter().filter(|(_, value)| *value != mof::Value::Null) {
            if matches!(kind, Kind::Imported(_)) && !is_stand_in {
                if !layout::is_standard(name) {
                    let ty = declared_type(&kind, name)?;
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
            declared_type(&kind, &name)?;
            properties.insert(name, expr);
        }
        for (name, default) in self.defaults.get(instance.class).into_iter().flatten() {
            if !properties.has(name) {
                set(&mut properties, &kind, name, default.clone().into())?;
            }
        }
        // Those of properties that are newer than the package.
        if matches!(kind, Kind::Builtin(_)) {
            properties.fill_defaults(kind.properties());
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
            controls: extras.controls,
            kind,
            properties,
            scopes: wire::each(extras.scopes),
            item_name: extras.item_name.map(Into::into),
            depends_on: extras.depends_on.unwrap_or(dependencies),
            triggers: wire::each(extras.triggers),
            waiver: extras.waiver.map(Into::into),
            late_waivers: wire::each(extras.late_waivers),
            window: extras.window.map(Into::into),
            audit_only: extras.audit_only,
        })
    }

    fn kind(&mut self, class: &str) -> Result<Kind, String> {
        if let Some(kind) = self.kinds.get(class) {
            return Ok(kind.clone());
        }
        let platform = self.contents.configuration.platform;
        let builtin = class.strip_prefix(PREFIX).and_then(|name| dscc_resources::on(platform, name));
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
            Stored::Scalar(value) => Ok(value.into()),
            Stored::List(items) => {
                let restored = items.into_iter().map(|item| self.restore(item));
                restored.collect::<Result<Vec<_>, _>>().map(Value::from)
            }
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
    let ty = declared_type(kind, name)?;
    properties.insert(name, ty.conform(&value).map_err(|_| format!("`{name}` is not of the type {ty}"))?);
    Ok(())
}

fn declared_type<'k>(kind: &'k Kind, name: &str) -> Result<&'k Type, String> {
    let unknown = || format!("`{}` has no property `{name}` in this version of dscc", kind.name());
    Ok(&kind.property(name).ok_or_else(unknown)?.ty)
}
