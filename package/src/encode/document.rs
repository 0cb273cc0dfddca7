//! Writes the MOF: the parameters' instances, the resources', and the one that verifies them all.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use dscc_model::{Configuration, FORMAT, Kind, Problem, Resource, Value, text};

use super::content::{Content, LONGEST_INLINE};
use super::{Names, WriteError, imported, needs_engine, quoted};
use crate::extras::Extras;
use crate::index::{Index, IndexedParameter};
use crate::layout::{ID, JSON, KEY, PARAMETER_CLASS, TITLE, UNBOUND, VERIFY_CLASS, WAIVED_CLASS};
use crate::powershell::{
    Class, Classes, MODULE_NAME, MODULE_VERSION, bound_parameter, bundled_files, runs_in_powershell,
};
use crate::{Role, mof};

/// How long the classes wait for the engine to check a parameter, and at most for the last instance.
const PARAMETER_TIME_LIMIT: Duration = Duration::from_secs(600);
const LONGEST_TIME_LIMIT: Duration = Duration::from_secs(86_400);
/// Past this, the JSON property moves into a content file.
const LONGEST_JSON: usize = 4 * LONGEST_INLINE;

pub(super) struct Encoded {
    pub document: String,
    pub index: Index,
    pub index_json: String,
    /// By key.
    pub roles: Vec<(String, Role)>,
    pub classes: Classes,
    pub content: Content,
}

type MofProperties<'a> = Vec<(&'a str, mof::Value<'a>)>;

struct Encoder<'a> {
    configuration: &'a Configuration,
    writer: mof::Writer,
    content: Content,
    keys: Names,
    roles: Vec<(String, Role)>,
    /// By resource id, for those written so far.
    resource_ids: HashMap<&'a str, String>,
    /// By parameter name.
    targets: HashMap<&'a str, String>,
    imported_extras: BTreeMap<String, Extras>,
    /// Ids that a resource outside the engine depends on.
    needed_outside: HashSet<&'a str>,
}

pub(super) fn encode(configuration: &Configuration) -> Result<Encoded, WriteError> {
    let Configuration { name, version, platform, description, parameters, resources, modules, .. } =
        configuration;
    let classes = Classes::of(configuration)
        .map_err(|(id, problem)| WriteError::at_resource(configuration, id, problem))?;
    let outside = || resources.iter().filter(|resource| runs_in_powershell(resource));
    let mut encoder = Encoder {
        configuration,
        writer: mof::Writer::default(),
        content: Content::default(),
        keys: Names::for_keys(resources.len()),
        roles: Vec::with_capacity(resources.len()),
        resource_ids: HashMap::with_capacity(resources.len()),
        targets: HashMap::new(),
        imported_extras: BTreeMap::new(),
        needed_outside: outside().flat_map(Resource::references).collect(),
    };

    // First, so that no resource can change the name that a policy binds.
    for (position, parameter) in parameters.iter().enumerate() {
        if !outside().flat_map(Resource::exprs).any(|expr| expr.uses_parameter(&parameter.name)) {
            encoder.parameter(position, &parameter.name);
        }
    }
    for (position, resource) in resources.iter().enumerate() {
        let refused = |problem| WriteError::at_resource(configuration, &resource.id, problem);
        encoder.resource(position, resource, classes.of_resource(position)).map_err(refused)?;
    }

    let parameters = parameters.iter().map(|parameter| IndexedParameter {
        declaration: parameter.clone(),
        target: encoder
            .targets
            .remove(parameter.name.as_str())
            .expect("the checks give each parameter one target"),
    });
    let mut index = Index {
        format: FORMAT,
        name: name.clone(),
        version: version.clone(),
        platform: *platform,
        description: description.clone(),
        parameters: parameters.collect(),
        resource_count: resources.len(),
        script_types: BTreeMap::new(),
        imported_types: Vec::new(),
        modules: modules.iter().map(|module| (module.name.clone(), module.version.clone())).collect(),
        imported_extras: std::mem::take(&mut encoder.imported_extras),
    };
    for class in classes.iter() {
        match &class.kind {
            Kind::Builtin(_) => {}
            Kind::Script(script) => drop(index.script_types.insert(class.name.clone(), script.clone())),
            Kind::Imported(imported) => index.imported_types.push(imported.clone()),
        }
    }
    let index_json = serde_json::to_string_pretty(&index).expect("the index has only string keys");
    encoder.verify(&index_json);
    let Encoder { writer, content, roles, .. } = encoder;
    Ok(Encoded { document: writer.finish(name), index, index_json, roles, classes, content })
}

impl<'a> Encoder<'a> {
    fn parameter(&mut self, position: usize, name: &'a str) {
        let key = self.keys.take(&format!("parameter-{name}"));
        let properties =
            vec![(ID, name.into()), ("DsccValue", UNBOUND.into()), time_limit(PARAMETER_TIME_LIMIT)];
        let resource_id = self.own_instance(PARAMETER_CLASS, &key, properties);
        self.targets.insert(name, format!("{resource_id};DsccValue"));
        self.roles.push((key, Role::Parameter(position)));
    }

    /// Its key ends in a digest of the configuration, because Azure's reports do not name their package.
    fn verify(&mut self, index_json: &str) {
        let bundled = bundled_files(self.configuration).map(|(path, bytes)| path + &text::sha256(bytes));
        let parts = [self.writer.text(), index_json].map(|part| text::sha256(part.as_bytes()));
        let digest = text::sha256(text::join(parts.into_iter().chain(bundled), "\n").as_bytes());
        let key = self.keys.take(&format!("all-resources-{}", &digest[..12]));
        let mut properties = Vec::new();
        if needs_engine(self.configuration) {
            let all: Duration = self.configuration.resources.iter().map(Resource::time_limit).sum();
            properties =
                vec![("DsccHasEngine", mof::Value::Bool(true)), time_limit(all.min(LONGEST_TIME_LIMIT))];
        }
        self.own_instance(VERIFY_CLASS, &key, properties);
        self.roles.push((key, Role::Verify));
    }

    fn resource(&mut self, position: usize, resource: &'a Resource, class: &Class) -> Result<(), Problem> {
        let key = self.keys.take(&resource.id);
        let is_stand_in = !resource.kind.runs_in_engine() && !runs_in_powershell(resource);
        let imported = if let (Kind::Imported(of_type), false) = (&resource.kind, is_stand_in) {
            Some(of_type)
        } else {
            None
        };
        let mut properties = MofProperties::with_capacity(16);
        let mut extras = Extras {
            class: is_stand_in.then(|| class.name.clone()),
            scopes: resource.scopes.clone(),
            item_name: resource.item_name.clone(),
            triggers: resource.triggers.clone(),
            waiver: resource.waiver.clone(),
            ..Extras::default()
        };
        let id = Some(&resource.id).filter(|id| **id != key);
        for (name, text, extra) in
            [(ID, id, &mut extras.id), (TITLE, resource.title.as_ref(), &mut extras.title)]
        {
            match text {
                Some(text) if imported.is_none() && mof::can_carry(text) => {
                    properties.push((name, text.as_str().into()))
                }
                _ => *extra = text.cloned(),
            }
        }

        let mut bindings = Vec::new();
        for (name, expr) in resource.properties.iter() {
            let column = class.column(name).filter(|_| !is_stand_in);
            if let Some(value) = expr.as_value() {
                match (imported, column) {
                    (Some(of_type), _) => {
                        properties.push((name, imported::to_mof(&mut self.writer, of_type, name, value)))
                    }
                    (_, Some(column)) if column.holds(value) && is_inline(value) => {
                        properties.push((&column.name, to_mof(value)));
                    }
                    _ => drop(extras.values.insert(name.into(), self.content.store(value))),
                }
                continue;
            }
            extras.late.insert(name.into(), expr.clone());
            if let Some(parameter) =
                bound_parameter(self.configuration, expr).filter(|_| runs_in_powershell(resource))
            {
                let default = parameter.default.as_ref().expect("the checks want a default");
                let column = column.filter(|column| column.holds(default)).map(|column| column.name.as_str());
                let property = imported.map(|_| name).or(column).ok_or_else(|| {
                    Problem::at(
                        name,
                        format!("a `policy param` can be bound straight only to a string, unlike `{name}`"),
                    )
                })?;
                properties.push((property, to_mof(default)));
                bindings.push((parameter.name.as_str(), property));
            }
        }
        self.dependencies(resource, &mut properties, &mut extras)?;

        let resource_id = if let Some(of_type) = imported {
            let resource_id = format!("[{}]{key}", of_type.friendly_name);
            self.instance(
                &class.name,
                &resource_id,
                [&of_type.module_name, &of_type.module_version],
                properties,
            );
            if extras != Extras::default() {
                self.imported_extras.insert(key.clone(), extras);
            }
            resource_id
        } else {
            if extras != Extras::default() {
                properties.push((JSON, self.json(&extras)?.into()));
            }
            if let Some(waiver) = resource.waiver.as_ref().filter(|_| is_stand_in) {
                properties.push(("DsccReason", waiver.reason.replace(char::is_control, " ").into()));
            } else if resource.kind.runs_in_engine() {
                properties.push(time_limit(resource.time_limit()));
                if self.needed_outside.contains(resource.id.as_str()) {
                    properties.push(("DsccStopsDependants", mof::Value::Bool(true)));
                }
            }
            self.own_instance(if is_stand_in { WAIVED_CLASS } else { &class.name }, &key, properties)
        };
        self.targets
            .extend(bindings.into_iter().map(|(name, property)| (name, format!("{resource_id};{property}"))));
        self.resource_ids.insert(&resource.id, resource_id);
        self.roles.push((key, Role::Resource(position)));
        Ok(())
    }

    fn dependencies(
        &self,
        resource: &Resource,
        properties: &mut MofProperties,
        extras: &mut Extras,
    ) -> Result<(), Problem> {
        if resource.references().next().is_none() {
            return Ok(());
        }
        let mut seen = HashSet::new();
        let ids: Vec<_> = resource.references().filter(|id| seen.insert(*id)).collect();
        let resource_ids = ids.iter().map(|id| {
            let unknown =
                || Problem::whole(format!("{} does not come before {}", quoted(id), quoted(&resource.id)));
            self.resource_ids.get(id).map(|resource_id| resource_id.clone().into()).ok_or_else(unknown)
        });
        properties.push(("DependsOn", mof::Value::Array(resource_ids.collect::<Result<_, _>>()?)));
        extras.depends_on = (resource.depends_on != ids).then(|| resource.depends_on.clone());
        Ok(())
    }

    fn json(&mut self, extras: &Extras) -> Result<String, Problem> {
        // The JSON reader follows 128 levels, which take at least twice as many bytes.
        const SURELY_SHALLOW: usize = 250;
        let json = serde_json::to_string(extras).expect("extras have only string keys");
        if json.len() > SURELY_SHALLOW && serde_json::from_str::<serde_json::Value>(&json).is_err() {
            return Err(Problem::whole("a value or late expression here nests too deeply for a package")
                .with_help(
                    "keep it to about 40 levels; a long chain of `+` can become one `join` or one string",
                ));
        }
        if json.len() <= LONGEST_JSON {
            return Ok(json);
        }
        let moved_to = Some(self.content.add(&json.into()));
        self.json(&Extras { moved_to, ..Extras::default() })
    }

    fn own_instance<'p>(&mut self, class: &str, key: &'p str, mut properties: MofProperties<'p>) -> String {
        let resource_id = ["[", class, "]", key].concat();
        properties.insert(0, (KEY, key.into()));
        self.instance(class, &resource_id, [MODULE_NAME, MODULE_VERSION], properties);
        resource_id
    }

    fn instance<'p>(
        &mut self,
        class: &str,
        resource_id: &'p str,
        module: [&'p str; 2],
        mut properties: MofProperties<'p>,
    ) where
        'a: 'p,
    {
        let text = |text| mof::Value::Text(Cow::Borrowed(text));
        properties.insert(0, ("ResourceID", text(resource_id)));
        properties.extend([
            ("ModuleName", text(module[0])),
            ("ModuleVersion", text(module[1])),
            ("ConfigurationName", text(&self.configuration.name)),
        ]);
        self.writer.instance(class, &properties);
    }
}

fn time_limit(limit: Duration) -> (&'static str, mof::Value<'static>) {
    ("DsccSeconds", mof::Value::Int(limit.as_secs().into()))
}

/// MOF reads an empty array as no value.
fn is_inline(value: &Value) -> bool {
    match value {
        Value::String(text) => text.len() <= LONGEST_INLINE && mof::can_carry(text),
        Value::List(items) => !items.is_empty() && items.iter().all(is_inline),
        _ => true,
    }
}

fn to_mof(value: &Value) -> mof::Value<'_> {
    value.as_list().map_or_else(
        || imported::scalar(value),
        |items| mof::Value::Array(items.iter().map(to_mof).collect()),
    )
}
