//! The generated files of each kind of package.

use std::collections::{BTreeMap, HashMap};

use dscc_model::{Configuration, Kind, Removed, text};

use super::classes::Classes;
use super::content::Content;
use super::document::{Document, Reader};
use super::instances::Instances;
use super::{Names, PARAMETERS_CLASS, ROW_CLASS, WriteError, agent_only, rows, users_code};
use crate::decode::targets;
use crate::index::{EnginePart, Index, IndexedParameter};
use crate::layout::{
    ENGINE_DOCUMENT, FORMAT, INDEX_FILE, PARAMETERS_KEY, UNBOUND, USER_PREFIX, VERIFY_CLASS, VERIFY_PREFIX,
};
use crate::powershell::classes::{for_engine_package, for_plain_package};
use crate::{Contents, Knowledge, Role};

pub(super) struct Assembled {
    pub root_document: String,
    /// The text files of the generated module, by name.
    pub module: BTreeMap<String, String>,
    pub content: Content,
    pub contents: Contents,
}

/// The agent runs the resources, instance by instance, and then one that tests them again.
pub(super) fn plain(configuration: &Configuration, classes: &Classes) -> Result<Assembled, WriteError> {
    let mut document = Document::write(configuration, classes, Reader::Agent)?;
    let index = Index {
        imported_extras: document.imported_extras,
        ..index(configuration, classes, document.targets)
    };
    let digest = digest(configuration, document.instances.writer.text(), &index);
    let last_key = format!("{VERIFY_PREFIX}{digest}");
    document.instances.add_own(VERIFY_CLASS, &last_key, Vec::new());
    document.roles.insert(last_key, Role::Verify);

    let declared: Vec<_> = document.declared.iter().map(|position| &classes.all[*position]).collect();
    let mut module = for_plain_package(configuration, &declared);
    module.insert(INDEX_FILE.into(), json(&index));
    let contents =
        Contents { digest, roles: document.roles, ..Contents::new(configuration.clone(), targets(&index)) };
    Ok(Assembled { root_document: document.instances.finish(), module, content: document.content, contents })
}

/// The engine runs the resources of its own document. Its instances in the root MOF hold only strings and no
/// `DependsOn`, which is all that survives when Microsoft's cmdlets rewrite it.
pub(super) fn for_engine(
    configuration: &Configuration,
    classes: &Classes,
    knowledge: &Knowledge,
) -> Result<Assembled, WriteError> {
    let rows = rows::group(configuration);
    let Document { instances, content, .. } =
        Document::write(configuration, classes, Reader::Engine(knowledge, &rows))?;
    let document = instances.finish();

    let mut names = Names::for_classes();
    let parameters = || configuration.parameters.iter().map(|parameter| parameter.name.as_str());
    let columns: Vec<_> = parameters().map(|name| names.take(&format!("{USER_PREFIX}{name}"))).collect();
    let bound = columns.iter().map(|column| format!("[{PARAMETERS_CLASS}]{PARAMETERS_KEY};{column}"));
    let mut index = index(configuration, classes, parameters().zip(bound).collect());
    let digest = digest(configuration, &document, &index);
    let defaults = classes.all.iter().map(|class| (class.name.clone(), knowledge.defaults(&class.kind)));
    let defaults = defaults.filter(|(_, values)| !values.is_empty()).collect();
    let native = agent_only::keys(configuration, &rows);
    // An engine that knows no windows would refuse the field.
    let has_window = configuration.window.is_some()
        || configuration.resources.iter().any(|resource| resource.has_window());
    index.engine = Some(EnginePart {
        frequency_minutes: if has_window { configuration.metaconfig.frequency_minutes } else { None },
        digest: digest.clone(),
        rows: configuration.rows,
        reverts: configuration.removed == Removed::Revert,
        window: configuration.window.as_ref().map(Into::into),
        defaults,
        agent_only: native.clone(),
    });

    let mut root = Instances::new(&configuration.name);
    let stamp = || vec![("DsccDigest", digest.as_str().into())];
    if !columns.is_empty() {
        // Never the default: a binding that fails must make the parameter's users unknown.
        let mut properties = stamp();
        properties.extend(columns.iter().map(|column| (column.as_str(), UNBOUND.into())));
        root.add_own(PARAMETERS_CLASS, PARAMETERS_KEY, properties);
    }
    agent_only::add_instances(&mut root, configuration, &native);
    for row in &rows {
        root.add_own(ROW_CLASS, &row.key, stamp());
    }
    root.add_own(VERIFY_CLASS, &format!("{VERIFY_PREFIX}{digest}"), stamp());

    let mut module = for_engine_package(configuration, knowledge, &columns);
    module.extend([(INDEX_FILE.into(), json(&index)), (ENGINE_DOCUMENT.into(), document)]);
    let mut contents = Contents::new(configuration.clone(), targets(&index));
    contents.show_as_rows(rows, &native, digest);
    Ok(Assembled { root_document: root.finish(), module, content, contents })
}

fn index(configuration: &Configuration, classes: &Classes, mut targets: HashMap<&str, String>) -> Index {
    // Naming every field makes whoever adds one decide how it is stored.
    let Configuration {
        name,
        version,
        platform,
        description,
        rows: _,
        removed: _,
        window: _,
        metaconfig: _,
        parameters,
        resources,
        modules,
    } = configuration;
    let parameters = parameters.iter().map(|parameter| IndexedParameter {
        declaration: parameter.into(),
        target: targets.remove(parameter.name.as_str()).expect("the checks give each parameter one target"),
    });
    let mut index = Index {
        format: FORMAT,
        name: name.clone(),
        version: version.clone(),
        platform: (*platform).into(),
        description: description.clone(),
        parameters: parameters.collect(),
        resource_count: resources.len(),
        script_types: BTreeMap::new(),
        imported_types: Vec::new(),
        modules: modules.iter().map(|module| (module.name.clone(), module.version.clone())).collect(),
        imported_extras: BTreeMap::new(),
        engine: None,
    };
    for class in &classes.all {
        match &class.kind {
            Kind::Builtin(_) => {}
            Kind::Script(script) => drop(index.script_types.insert(class.name.clone(), (&**script).into())),
            Kind::Imported(imported) => index.imported_types.push((&**imported).into()),
        }
    }
    index
}

fn json(index: &Index) -> String {
    serde_json::to_string_pretty(index).expect("the index has only string keys")
}

/// Azure's reports do not name their package, so the last instance's key and the results hold this.
fn digest(configuration: &Configuration, document: &str, index: &Index) -> String {
    let code = users_code(configuration).into_iter().map(|(path, bytes)| path + &text::sha256(bytes));
    let parts = [document, &json(index)].map(|part| text::sha256(part.as_bytes()));
    text::sha256(text::join(parts.into_iter().chain(code), "\n").as_bytes())[..12].into()
}
