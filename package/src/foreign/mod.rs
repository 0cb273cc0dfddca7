//! Reads a MOF that another tool compiled.

mod caveats;
mod infer;
mod order;
mod platform;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use dscc_model::dsc::ResourceType;
use dscc_model::{Configuration, Kind, Properties, Resource};

pub use caveats::{Caveat, Subject};

use crate::embedded::{self, Values};
use crate::layout::{is_standard, split_resource_id};
use crate::modules::Definition;
use crate::read_error::Source;
use crate::{ReadError, mof};

#[derive(Debug, Clone)]
pub struct Foreign {
    /// Its values are as the document has them, and may not be of their properties' types.
    pub configuration: Configuration,
    /// The name and version of each module that is not at hand, or that lacks a class of the document.
    pub missing: Vec<(String, String)>,
    /// The name and wanted version of each module that is at hand only in another version, which was used.
    pub other_versions: Vec<(String, String)>,
    /// A MOF does not record its platform. This is true when nothing in it settles that.
    pub platform_is_guess: bool,
    /// What the document says that the configuration does not.
    pub caveats: Vec<Caveat>,
    /// Each resource's `ResourceID`, in the order of the configuration's.
    pub resource_ids: Vec<String>,
}

/// Reads the document `name`, with the types that these modules declare and inferred ones for the rest.
pub fn read_foreign(name: &str, bytes: &[u8], modules: &[Definition]) -> Result<Foreign, ReadError> {
    let file = format!("{name}.mof");
    let source = Source::decode(&file, bytes)?;
    let document = source.parse()?;
    let embedded = embedded_offsets(&document);
    let instances = resource_instances(&document, &embedded);
    if instances.is_empty() {
        let cause = "it has no instance of a resource; a compiled configuration is needed, not a schema";
        return Err(ReadError::invalid(&file, cause));
    }
    let placed = |position: usize, cause| source.error_at(instances[position], cause);

    let mut values = Values::new(&document);
    let mut types = Types { modules, ..Types::default() };
    let mut by_class: BTreeMap<ClassKey, Vec<&mof::Instance>> = BTreeMap::new();
    instances.iter().for_each(|it| by_class.entry(class_key(it)).or_default().push(it));
    for (class, members) in by_class {
        let found = types.find(&members, &mut values).map_err(|cause| source.error_at(members[0], cause))?;
        types.by_class.insert(class, found);
    }

    let ids = ids(&instances);
    let dependencies = dependencies(&instances).map_err(|(position, cause)| placed(position, cause))?;
    let cycle = |position: usize| {
        placed(position, format!("`{}` depends on itself through `DependsOn`", ids[position]))
    };
    let (mut resources, mut resource_ids) = (Vec::with_capacity(instances.len()), Vec::new());
    let kept = instances.iter().map(|instance| instance.offset).chain(embedded).collect();
    let mut caveats = caveats::of_document(&document, &kept);
    let is_utf16 = bytes.iter().take(4).any(|byte| matches!(byte, 0 | 0xff));
    if let (Some(offset), false) = (document.first_wide_escape, is_utf16) {
        caveats.push(Subject::Configuration.caveat(format!(
            "The MOF has `\\x` escapes above 7F, first at {}. The agent cut each to one byte; here it is the whole \
             character.",
            source.place(offset)
        )));
    }
    for position in order::dependencies_first(&dependencies).map_err(cycle)? {
        let instance = instances[position];
        let of_type = &types.by_class[&class_key(instance)];
        let kind = Kind::Imported(of_type.clone());
        let mut properties =
            properties(instance, of_type, &mut values).map_err(|cause| placed(position, cause))?;
        embedded::restore_empty_lists(of_type, &mut properties);
        let depends_on = dependencies[position].iter().map(|&other| ids[other].clone()).collect();
        let resource = Resource { depends_on, ..Resource::new(&ids[position], kind, properties) };
        caveats.extend(caveats::of_resource(&document, instance, of_type, &resource));
        resource_ids.push(resource_id(instance).to_owned());
        resources.push(resource);
    }

    let used = used_modules(modules, types.by_class.values());
    let (platform, platform_is_guess) = platform::of(name, &resources);
    let configuration =
        Configuration { modules: used, ..Configuration::new(name, "1.0.0", platform, resources) };
    Ok(Foreign {
        configuration,
        missing: types.missing,
        other_versions: types.other_versions,
        platform_is_guess,
        caveats,
        resource_ids,
    })
}

/// The class, the module and its version, in lower case. Two modules can each have a class of one name.
type ClassKey = [String; 3];

fn class_key(instance: &mof::Instance) -> ClassKey {
    [Some(instance.class), instance.text("ModuleName"), instance.text("ModuleVersion")]
        .map(|part| part.unwrap_or_default().to_lowercase())
}

fn embedded_offsets(document: &mof::Document) -> HashSet<usize> {
    let properties = document.instances.iter().flat_map(|instance| &instance.properties);
    let embedded = properties.flat_map(|(_, value)| value.items()).filter_map(mof::Value::as_instance);
    embedded.map(|at| document.instances[at].offset).collect()
}

/// All but the embedded instances and the one that names the document.
fn resource_instances<'d, 'a>(
    document: &'d mof::Document<'a>,
    embedded: &HashSet<usize>,
) -> Vec<&'d mof::Instance<'a>> {
    let is_resource = |instance: &&mof::Instance| {
        let is_named = instance.text("ResourceID").is_some() || instance.text("ModuleName").is_some();
        is_named
            && !instance.class.eq_ignore_ascii_case(mof::DOCUMENT_CLASS)
            && !embedded.contains(&instance.offset)
    };
    document.instances.iter().filter(is_resource).collect()
}

fn resource_id<'a>(instance: &'a mof::Instance) -> &'a str {
    instance.text("ResourceID").unwrap_or(instance.class)
}

/// Each instance's name, with a number where instances of different types share one.
fn ids(instances: &[&mof::Instance]) -> Vec<String> {
    let names: Vec<_> = instances
        .iter()
        .map(|instance| {
            dscc_model::text::on_one_line(split_resource_id(resource_id(instance)).1).into_owned()
        })
        .collect();
    let mut taken: HashSet<_> = names.iter().map(|name| name.to_lowercase()).collect();
    let mut counts = HashMap::new();
    let distinct = |name: &str| {
        let count = counts.entry(name.to_lowercase()).or_insert(0);
        loop {
            *count += 1;
            let id = if *count == 1 { name.to_owned() } else { format!("{name}_{count}") };
            if *count == 1 || taken.insert(id.to_lowercase()) {
                return id;
            }
        }
    };
    names.iter().map(String::as_str).map(distinct).collect()
}

/// For each instance, the positions of those that it depends on.
fn dependencies(instances: &[&mof::Instance]) -> Result<Vec<Vec<usize>>, (usize, String)> {
    let mut positions: HashMap<_, Vec<_>> = HashMap::new();
    for (position, instance) in instances.iter().enumerate() {
        positions.entry(resource_id(instance).to_lowercase()).or_default().push(position);
    }
    let of_instance = |(position, instance): (usize, &&mof::Instance)| {
        let wanted = instance.get("DependsOn").map_or(&[][..], mof::Value::items).iter();
        let find = |item: &mof::Value| {
            let id = item.as_text().unwrap_or_default();
            match positions.get(&id.to_lowercase()).map(Vec::as_slice) {
                Some([only]) => Ok(*only),
                Some(_) => {
                    Err((position, format!("`DependsOn` names `{id}`, which is the id of several instances")))
                }
                None => Err((position, format!("`DependsOn` names `{id}`, which is not in the document"))),
            }
        };
        wanted.map(find).collect()
    };
    instances.iter().enumerate().map(of_instance).collect()
}

fn properties(
    instance: &mof::Instance,
    of_type: &ResourceType,
    values: &mut Values,
) -> Result<Properties, String> {
    let mut properties = Properties::default();
    for (name, value) in instance.properties.iter().filter(|(name, _)| !is_standard(name)) {
        match of_type.properties.iter().find(|property| property.name.eq_ignore_ascii_case(name)) {
            Some(property) => properties.insert(&property.name, values.read_as(&property.ty, value)?),
            None => properties.insert(*name, values.read(value)?),
        }
    }
    Ok(properties)
}

#[derive(Default)]
struct Types<'m> {
    modules: &'m [Definition],
    by_class: BTreeMap<ClassKey, Arc<ResourceType>>,
    missing: Vec<(String, String)>,
    other_versions: Vec<(String, String)>,
}

impl Types<'_> {
    /// A package holds one version of a module, so the first that is chosen must serve all its classes.
    fn has_other_version(&self, resource: &ResourceType) -> bool {
        self.by_class.values().any(|chosen| {
            chosen.module_name == resource.module_name && chosen.module_version != resource.module_version
        })
    }

    /// The type of these instances, which are all of one class.
    fn find(
        &mut self,
        instances: &[&mof::Instance],
        values: &mut Values,
    ) -> Result<Arc<ResourceType>, String> {
        let first = instances[0];
        let [name, version] =
            ["ModuleName", "ModuleVersion"].map(|it| first.text(it).unwrap_or_default().to_owned());
        let of_name =
            self.modules.iter().filter(|it| name.is_empty() || it.module.name.eq_ignore_ascii_case(&name));
        let declared = of_name
            .flat_map(|definition| &definition.resources)
            .filter(|resource| resource.class_name.eq_ignore_ascii_case(first.class))
            .min_by_key(|resource| (self.has_other_version(resource), resource.module_version != version));
        let wanted = (name, version);
        let (found, noted) = match declared {
            Some(found) if found.module_version == wanted.1 || wanted.1.is_empty() => {
                return Ok(found.clone());
            }
            Some(found) => (found.clone(), &mut self.other_versions),
            None => (infer::resource_type(instances, &wanted, values)?.into(), &mut self.missing),
        };
        if !noted.contains(&wanted) {
            noted.push(wanted);
        }
        Ok(found)
    }
}

/// The modules that declare these types, and those that they require, as far as they are at hand.
fn used_modules<'a>(
    modules: &[Definition],
    types: impl Iterator<Item = &'a Arc<ResourceType>>,
) -> Vec<Arc<dscc_model::dsc::Module>> {
    let declaring = |of_type: &Arc<ResourceType>| {
        modules.iter().find(|definition| definition.resources.iter().any(|it| Arc::ptr_eq(it, of_type)))
    };
    let mut pending: Vec<_> = types.filter_map(declaring).collect();
    let mut used = BTreeMap::new();
    while let Some(definition) = pending.pop() {
        if used.insert(&definition.module.name, definition.module.clone()).is_none() {
            pending.extend(definition.requires.iter().filter_map(|required| {
                let mut of_name =
                    modules.iter().filter(|it| it.module.name.eq_ignore_ascii_case(&required.name));
                of_name.find(|it| required.accepts(&it.module.version))
            }));
        }
    }
    used.into_values().collect()
}
