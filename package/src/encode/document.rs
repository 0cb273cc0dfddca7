//! Writes the MOF that has an instance for each resource: the engine's document, or a plain package's root.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use dscc_model::{Configuration, Kind, Problem, Resource, Value, text};

use super::classes::{Class, Classes};
use super::content::{Content, LONGEST_INLINE};
use super::instances::{Instances, MofProperties};
use super::plain::{bound_parameter, called_by_the_agent};
use super::{Names, WAIVED_CLASS, WriteError, imported};
use crate::extras::Extras;
use crate::layout::{ID, JSON, ROW, TITLE};
use crate::{Knowledge, MAX_UNPACKED_SIZE, Role, Row, mof, wire};

/// Past this, the JSON property moves into a content file.
const LONGEST_JSON: usize = 4 * LONGEST_INLINE;

/// Who reads the document.
#[derive(Clone, Copy)]
pub(super) enum Reader<'a> {
    Agent,
    Engine(&'a Knowledge, &'a [Row]),
}

pub(super) struct Document<'a> {
    configuration: &'a Configuration,
    reader: Reader<'a>,
    keys: Names,
    /// By resource id, for those written so far.
    resource_ids: HashMap<&'a str, String>,
    pub instances: Instances<'a>,
    pub content: Content,
    /// By key, in lower case.
    pub roles: HashMap<String, Role>,
    /// The properties that Azure overwrites, by parameter name.
    pub targets: HashMap<&'a str, String>,
    pub imported_extras: BTreeMap<String, Extras>,
    /// The positions of the classes that the generated module must declare.
    pub declared: BTreeSet<usize>,
}

impl<'a> Document<'a> {
    pub fn write(
        configuration: &'a Configuration,
        classes: &Classes,
        reader: Reader<'a>,
    ) -> Result<Self, WriteError> {
        let count = configuration.resources.len();
        let mut document = Document {
            configuration,
            reader,
            keys: Names::for_keys(count),
            resource_ids: HashMap::with_capacity(count),
            instances: Instances::new(&configuration.name),
            content: Content::default(),
            roles: HashMap::new(),
            targets: HashMap::new(),
            imported_extras: BTreeMap::new(),
            declared: BTreeSet::new(),
        };
        let mut row_keys = vec![""; count];
        if let Reader::Engine(_, rows) = reader {
            rows.iter().for_each(|row| row.rules.iter().for_each(|rule| row_keys[*rule] = &row.key));
        }
        for (position, resource) in configuration.resources.iter().enumerate() {
            let key = document.keys.take(&resource.id);
            let class = &classes.all[classes.positions[position]];
            let resource_id = match reader {
                Reader::Engine(knowledge, _) => {
                    document.for_engine(resource, class, &key, knowledge, row_keys[position])
                }
                Reader::Agent => {
                    document.roles.insert(key.to_ascii_lowercase(), Role::Resource(position));
                    if resource.waiver.is_none() && called_by_the_agent(configuration, resource).is_none() {
                        document.declared.insert(classes.positions[position]);
                    }
                    document.for_agent(resource, class, &key)
                }
            };
            let refused = |problem| WriteError::at_resource(configuration, &resource.id, problem);
            document.resource_ids.insert(&resource.id, resource_id.map_err(refused)?);
            // Many resources can share one value in memory, and each gets a copy here.
            if document.instances.writer.text().len() as u64 > MAX_UNPACKED_SIZE {
                let most = MAX_UNPACKED_SIZE / 1_000_000;
                let message = format!(
                    "the resources up to this one take more than the {most} MB that a package may hold"
                );
                return Err(refused(Problem::whole(message)));
            }
        }
        Ok(document)
    }

    fn for_engine(
        &mut self,
        resource: &Resource,
        class: &Class,
        key: &str,
        knowledge: &Knowledge,
        row: &str,
    ) -> Result<String, Problem> {
        let (mut properties, mut extras) = self.common(resource, key, true);
        if !resource.is_left_to_the_agent() {
            properties.push((ROW, row.into()));
        }
        if matches!(class.kind, Kind::Imported(_)) {
            extras.class = Some(class.own_name().into());
        }
        for (name, value) in known_values(resource) {
            if !knowledge.leaves_out(&resource.kind, name, value) {
                self.value(name, class.column(name), value, &mut properties, &mut extras);
            }
        }
        if extras != Extras::default() {
            knowledge.check_extras(&extras)?;
            properties.push((JSON, self.json(&extras)?.into()));
        }
        Ok(self.instances.add_for_engine(&class.name, key, properties))
    }

    fn for_agent(&mut self, resource: &'a Resource, class: &Class, key: &str) -> Result<String, Problem> {
        let direct = called_by_the_agent(self.configuration, resource);
        let (mut properties, mut extras) = self.common(resource, key, direct.is_none());
        for (name, value) in known_values(resource) {
            match direct {
                Some(of_type) => {
                    properties
                        .push((name, imported::to_mof(&mut self.instances.writer, of_type, name, value)));
                }
                // The stand-in for a waived resource declares none of its properties.
                None if resource.waiver.is_some() => {
                    self.value(name, None, value, &mut properties, &mut extras)
                }
                None => {
                    let mut column = class.column(name);
                    if let Kind::Imported(of_type) = &class.kind
                        && let converted = of_type.for_powershell(name, value)
                        && converted != *value
                    {
                        extras.converted.insert(name.into(), self.content.store(&converted));
                        column = None;
                    }
                    self.value(name, column, value, &mut properties, &mut extras);
                }
            }
        }
        let mut bindings = Vec::new();
        for (name, expr) in resource.properties.iter() {
            let Some(parameter) = bound_parameter(self.configuration, expr) else { continue };
            if resource.waiver.is_none() {
                let property = if direct.is_some() { Some(name) } else { class.column(name) };
                let property =
                    property.ok_or_else(|| Problem::at(name, format!("a MOF cannot name `{name}`")))?;
                let default = parameter.default.as_ref().expect("the checks want a default");
                properties.push((property, imported::plain_value(default)));
                bindings.push((parameter.name.as_str(), property));
            }
        }

        let resource_id = if let Some(of_type) = direct {
            if extras != Extras::default() {
                self.imported_extras.insert(key.into(), extras);
            }
            self.instances.add_imported(of_type, key, properties)
        } else {
            if resource.waiver.is_some() || matches!(class.kind, Kind::Imported(_)) {
                extras.class = Some(class.own_name().into());
            }
            if extras != Extras::default() {
                properties.push((JSON, self.json(&extras)?.into()));
            }
            if let Some(waiver) = &resource.waiver {
                properties.push(("DsccReason", text::on_one_line(&waiver.reason).into_owned().into()));
                self.instances.add_own(WAIVED_CLASS, key, properties)
            } else {
                self.instances.add_own(&class.name, key, properties)
            }
        };
        for (parameter, property) in bindings {
            self.targets.insert(parameter, format!("{resource_id};{property}"));
        }
        Ok(resource_id)
    }

    /// All of a resource but its known values. Only a class of ours has properties for an id and a title.
    fn common<'r>(&self, resource: &'r Resource, key: &str, is_ours: bool) -> (MofProperties<'r>, Extras) {
        let late = resource.properties.iter().filter(|(_, expr)| expr.as_value().is_none());
        let mut properties = Vec::new();
        let mut extras = Extras {
            controls: resource.controls.clone(),
            late: late.map(|(name, expr)| (name.to_owned(), expr.into())).collect(),
            scopes: wire::each(&resource.scopes),
            item_name: resource.item_name.as_ref().map(Into::into),
            triggers: wire::each(&resource.triggers),
            waiver: resource.waiver.as_ref().map(Into::into),
            late_waivers: wire::each(&resource.late_waivers),
            window: resource.window.as_ref().map(Into::into),
            audit_only: resource.audit_only.clone(),
            ..Extras::default()
        };
        let id = if resource.id == key { None } else { Some(&resource.id) };
        for (name, text, extra) in
            [(ID, id, &mut extras.id), (TITLE, resource.title.as_ref(), &mut extras.title)]
        {
            match text {
                Some(text) if is_ours && self.reader.takes_text(text) => {
                    properties.push((name, text.as_str().into()))
                }
                _ => *extra = text.cloned(),
            }
        }
        if resource.references().next().is_some() {
            let mut seen = HashSet::new();
            let ids: Vec<_> = resource.references().filter(|id| seen.insert(*id)).collect();
            // The checks have made sure that each of them comes earlier.
            let resource_ids = ids.iter().map(|id| self.resource_ids[id].clone().into());
            properties.push(("DependsOn", mof::Value::Array(resource_ids.collect())));
            extras.depends_on = (resource.depends_on != ids).then(|| resource.depends_on.clone());
        }
        (properties, extras)
    }

    fn value<'p>(
        &mut self,
        name: &str,
        column: Option<&'p str>,
        value: &'p Value,
        properties: &mut MofProperties<'p>,
        extras: &mut Extras,
    ) {
        match column {
            Some(column) if self.reader.takes(value) => {
                properties.push((column, imported::plain_value(value)))
            }
            _ => drop(extras.values.insert(name.into(), self.content.store(value))),
        }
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
}

impl Reader<'_> {
    /// Whether a value arrives whole as a MOF property. The agent alters lists, and Microsoft's cmdlets turn every
    /// value into a string when they bind a parameter. MOF itself reads an empty array as no value.
    fn takes(self, value: &Value) -> bool {
        match (self, value) {
            (_, Value::String(text)) => self.takes_text(text),
            (Self::Engine(..), Value::Bool(_) | Value::Int(_) | Value::Float(_)) => true,
            (Self::Engine(..), Value::List(items)) => {
                let is_alike =
                    |item: &Value| std::mem::discriminant(item) == std::mem::discriminant(&items[0]);
                !items.is_empty()
                    && items.iter().all(|it| is_alike(it) && it.as_list().is_none() && self.takes(it))
            }
            _ => false,
        }
    }

    fn takes_text(self, text: &str) -> bool {
        let is_whole = match self {
            Self::Engine(..) => mof::can_carry(text),
            Self::Agent => !text.is_empty() && !text.contains(char::is_control),
        };
        is_whole && text.len() <= LONGEST_INLINE
    }
}

fn known_values(resource: &Resource) -> impl Iterator<Item = (&str, &Value)> {
    resource.properties.iter().filter_map(|(name, expr)| Some((name, expr.as_value()?)))
}
