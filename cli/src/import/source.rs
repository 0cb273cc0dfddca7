//! A configuration as a project's files.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use dscc_dsl::quote;
use dscc_model::dsc::{Implementation, ResourceType};
use dscc_model::{
    Configuration, Expr, Interpreter, Kind, LateScope, Platform, Presence, Property, Resource, Script,
    ScriptType, ScriptUser, TriggerKind, Type, Value, text,
};

use dscc_package::Subject;

use super::comments::{Comments, Placed};
use super::expressions::{self, Printer, one_line};
use super::names::{self, Names, identifier};
use super::read::Original;

/// Content longer than this reads better as a file of its own.
const INLINE_BYTES: usize = 2048;

/// True of every document from other tools, so it is no cause for a warning.
const ABOUT_PARAMETERS: &str = "\
    // The values are those of the MOF, which does not record the parameters of its policy.\n\
    // If a policy replaced some of them, declare each as a `policy param`.\n";

pub struct Written {
    pub name: String,
    pub main: String,
    /// The other files, by their paths inside the project.
    pub files: BTreeMap<String, Arc<[u8]>>,
    /// The name and version of each module that the project needs and lacks.
    pub missing: Vec<(String, String)>,
    /// Each resource's id in the project, by its id in the original.
    pub ids: HashMap<String, String>,
    pub caveats: Vec<Placed>,
}

pub fn module_path(name: &str) -> String {
    format!("modules/{}", names::file_name(name))
}

pub fn platform_name(platform: Platform) -> &'static str {
    if platform == Platform::Linux { "linux" } else { "windows" }
}

pub fn subject(resource: &Resource, property: Option<&str>) -> Subject {
    Subject::Resource { id: resource.id.clone(), property: property.map(str::to_owned) }
}

pub fn write(Original { configuration, caveats, resource_ids, .. }: &Original) -> Result<Written> {
    let mut writer = Writer {
        lines: Vec::from_iter(resource_ids.is_some().then(|| ABOUT_PARAMETERS.into())),
        comments: Comments::new(caveats),
        ids: HashMap::new(),
        files: Files { by_path: BTreeMap::new(), names: Names::without([]) },
        types: HashMap::new(),
        references: HashMap::new(),
        parameters: configuration.parameters.iter().map(|parameter| &*parameter.name).collect(),
    };
    // A type of the user's keeps the name of a built-in type, unless the configuration uses that one too.
    let kinds = configuration.resources.iter().map(|resource| &resource.kind);
    let builtins = kinds.filter(|kind| matches!(kind, Kind::Builtin(_))).map(Kind::name);
    let mut top_level = Names::without(builtins.chain(["fact", "secret"]));
    let name = top_level.take(&identifier(&configuration.name));
    let missing = writer.imports(configuration, &mut top_level);
    for resource in &configuration.resources {
        if let Kind::Script(script) = &resource.kind
            && !writer.types.contains_key(&*script.name)
        {
            writer.resource_type(script, top_level.take(&identifier(&script.name)));
        }
    }
    writer.name_instances(&configuration.resources);
    writer.configuration(configuration, &name);
    let main = dscc_dsl::format(&(writer.lines.join("\n") + "\n")).map_err(|errors| {
        let first = errors.first().map_or("", |error| &error.message);
        anyhow!("it cannot be written as source: {first}")
    })?;
    let caveats = writer.comments.place(&main);
    Ok(Written { name, main, files: writer.files.by_path, missing, ids: writer.ids, caveats })
}

struct Files {
    by_path: BTreeMap<String, Arc<[u8]>>,
    names: Names,
}

impl Files {
    fn free_path(&mut self, wanted: &str) -> String {
        format!("files/{}", self.names.take(&names::file_name(wanted)))
    }

    /// Gives the expression that reads it.
    fn store(&mut self, wanted: &str, bytes: &[u8]) -> String {
        let path = self.free_path(wanted);
        self.by_path.insert(path.clone(), bytes.into());
        format!("file({})", one_line(&path))
    }

    /// `None` when some name could not be a file's on every system.
    fn store_tree(&mut self, wanted: &str, tree: &BTreeMap<String, Value>) -> Option<String> {
        let mut seen = HashSet::new();
        let is_plain = |name: &String| {
            name.split('/').all(|part| part == names::file_name(part)) && seen.insert(name.to_lowercase())
        };
        if tree.is_empty() || !tree.keys().all(is_plain) {
            return None;
        }
        let folder = self.free_path(wanted);
        let files = tree.iter().map(|(name, content)| {
            (format!("{folder}/{name}"), content.as_bytes().unwrap_or_default().into())
        });
        self.by_path.extend(files);
        Some(format!("tree({})", one_line(&folder)))
    }
}

struct Writer<'c> {
    /// Not indented: the formatter lays them out.
    lines: Vec<String>,
    comments: Comments<'c>,
    ids: HashMap<String, String>,
    files: Files,
    /// The name in source of each `resource` type, and the alias of each module.
    types: HashMap<&'c str, String>,
    /// How source names each resource, by its id.
    references: HashMap<&'c str, String>,
    parameters: HashSet<&'c str>,
}

impl<'c> Writer<'c> {
    fn line(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    fn comment_on(&mut self, subject: Subject) {
        self.lines.extend(self.comments.take(&subject));
    }

    fn document(&mut self, doc: Option<&str>) {
        let lines = doc.into_iter().flat_map(str::lines);
        self.lines.extend(lines.map(|line| format!("/// {}", text::on_one_line(line))));
    }

    fn imports(&mut self, configuration: &'c Configuration, top_level: &mut Names) -> Vec<(String, String)> {
        let mut missing = Vec::new();
        for resource in &configuration.resources {
            let Kind::Imported(imported) = &resource.kind else { continue };
            let ResourceType { module_name: name, module_version: version, implementation, .. } = &**imported;
            let wanted = (name.clone(), version.clone());
            if *implementation == Implementation::Unknown && !missing.contains(&wanted) {
                let module = text::join(format!("{name} {version}").split_whitespace(), " ");
                self.line(format!("// It was compiled with {}.", text::on_one_line(&module)));
                self.line("// The module was missing. Import again with `--modules` to learn whether it changes a value.");
                missing.push(wanted);
            }
            if !self.types.contains_key(&**name) {
                self.comment_on(Subject::Module(name.to_lowercase()));
                let alias = top_level.take(&identifier(&name.to_lowercase()));
                self.line(format!("import module {} as {alias}", one_line(&module_path(name))));
                self.types.insert(name, alias);
            }
        }
        for module in &configuration.modules {
            let files = module
                .files
                .iter()
                .map(|(path, bytes)| (format!("{}/{path}", module_path(&module.name)), bytes.clone()));
            self.files.by_path.extend(files);
        }
        missing
    }

    fn resource_type(&mut self, script: &'c ScriptType, name: String) {
        self.line(format!("\nresource {name} {{"));
        for Property { name, ty, presence, is_key, doc, .. } in &script.properties {
            self.document(Some(doc));
            let ty = if *presence == Presence::Optional { Type::optional(ty.clone()) } else { ty.clone() };
            let default = if let Presence::Default(value) = presence { Some(value) } else { None };
            let declaration = self.declaration(name, &ty, default);
            self.line(format!("{}{declaration}", if *is_key { "key " } else { "" }));
        }
        if script.timeout != ScriptType::DEFAULT_TIMEOUT {
            let (seconds, millis) = (script.timeout.as_secs(), script.timeout.subsec_millis());
            self.line(format!(
                "\ntimeout = \"{seconds}s{}\"",
                if millis > 0 { format!("{millis}ms") } else { String::new() }
            ));
        }
        match &script.user {
            Some(ScriptUser::Named(name)) => self.line(format!("user = {}", quote(name))),
            Some(ScriptUser::Property(name)) => self.line(format!("user = {name}")),
            None => {}
        }
        self.line("");
        for (role, body) in [("get", &script.get), ("test", &script.test), ("set", &script.set)] {
            let Some(Script { interpreter, text }) = body else { continue };
            let (language, extension) = match interpreter {
                Interpreter::Sh => ("sh", "sh"),
                Interpreter::Bash => ("bash", "sh"),
                Interpreter::Python => ("python", "py"),
                Interpreter::Pwsh => ("pwsh", "ps1"),
            };
            let body = raw(text)
                .unwrap_or_else(|| self.files.store(&format!("{name}.{role}.{extension}"), text.as_bytes()));
            self.line(format!("{role} {language} {body}"));
        }
        self.line("}");
        self.types.insert(&script.name, name);
    }

    fn declaration(&mut self, name: &str, ty: &Type, default: Option<&Value>) -> String {
        let default = default.map(|value| {
            format!(" = {}", expressions::value(value, &mut |bytes| self.files.store(name, bytes)))
        });
        format!("{name}: {}{}", expressions::ty(ty), default.unwrap_or_default())
    }

    /// An id that is a name, or a name with a key, stays as it is, and those choose first.
    fn name_instances(&mut self, resources: &'c [Resource]) {
        let variables =
            resources.iter().flat_map(|resource| &resource.scopes).filter_map(|scope| match scope {
                LateScope::For { variable, .. } => Some(names::variable(variable, &self.parameters)),
                LateScope::If(_) => None,
            });
        let variables: HashSet<_> = variables.collect();
        let mut names =
            Names::without(self.parameters.iter().copied().chain(variables.iter().map(String::as_str)));
        let mut groups = HashMap::new();
        let split = |resource: &'c Resource| {
            let keyed = resource.id.strip_suffix(']').and_then(|id| id.rsplit_once('['));
            let keyed = keyed.filter(|(_, key)| !key.is_empty() && resource.item_name.is_none());
            keyed.map_or((&*resource.id, None), |(name, key)| (name, Some(key)))
        };
        let (plain, others): (Vec<_>, Vec<_>) =
            resources.iter().partition(|resource| dscc_dsl::is_name(split(resource).0));
        for resource in plain.into_iter().chain(others) {
            let (id, reference) = match split(resource) {
                (name, None) => {
                    let name = names.take(&identifier(name));
                    (name.clone(), name)
                }
                (name, Some(key)) => {
                    let group = groups.entry(name).or_insert_with(|| names.take(&identifier(name)));
                    (format!("{group}[{key}]"), format!("{group}[{}]", one_line(key)))
                }
            };
            self.ids.insert(resource.id.clone(), id);
            self.references.insert(&resource.id, reference);
        }
    }

    fn expr(&mut self, expr: &Expr, file_name: &str) -> String {
        let store = &mut |bytes: &[u8]| self.files.store(file_name, bytes);
        Printer { store, parameters: &self.parameters }.print(expr)
    }

    fn configuration(&mut self, configuration: &Configuration, name: &str) {
        self.line("");
        self.comment_on(Subject::Configuration);
        self.document(configuration.description.as_deref());
        self.line(format!("configuration {name} {{"));
        self.comment_on(Subject::Setting("platform"));
        self.line(format!("platform = \"{}\"", platform_name(configuration.platform)));
        self.line(format!("version = {}", one_line(&configuration.version)));
        if configuration.metaconfig.audit_only {
            self.line("audit_only = true");
        }
        if let Some(minutes) = configuration.metaconfig.frequency_minutes {
            self.line(format!("frequency_minutes = {minutes}"));
        }
        if configuration.removed == dscc_model::Removed::Revert {
            self.line("removed = \"revert\"");
        }
        if let Some(rows) = configuration.rows {
            self.line(format!("rows = {rows}"));
        }
        if let Some(window) = &configuration.window {
            let window = self.expr(window, "window");
            self.line(format!("window = {window}"));
        }
        for parameter in &configuration.parameters {
            self.line("");
            self.document(parameter.description.as_deref());
            let default = parameter.default.as_ref().filter(|value| !value.is_null());
            let declaration = self.declaration(&parameter.name, &parameter.ty, default);
            self.line(format!("policy param {declaration}"));
        }

        let mut open: &[LateScope] = &[];
        for resource in &configuration.resources {
            let shared = open.iter().zip(&resource.scopes).take_while(|(a, b)| a == b).count();
            (shared..open.len()).for_each(|_| self.line("}"));
            self.line("");
            for scope in &resource.scopes[shared..] {
                let head = match scope {
                    LateScope::If(condition) => format!("if {} {{", self.expr(condition, "condition")),
                    LateScope::For { variable, items } => {
                        format!(
                            "for {} in {} {{",
                            names::variable(variable, &self.parameters),
                            self.expr(items, "items")
                        )
                    }
                };
                self.line(head);
            }
            open = &resource.scopes;
            self.instance(resource);
            // Beside its resource, a condition sees the same loops.
            for late in &resource.late_waivers {
                let when = format!("when = {}, ", self.expr(&late.when, "when"));
                self.waiver(resource, &when, &late.waiver);
            }
        }
        open.iter().for_each(|_| self.line("}"));

        for resource in &configuration.resources {
            resource.waiver.iter().for_each(|waiver| self.waiver(resource, "", waiver));
        }
        self.line("}");
    }

    fn waiver(&mut self, resource: &Resource, when: &str, waiver: &dscc_model::Waiver) {
        let until = waiver.until.map(|until| format!(", until = \"{until}\"")).unwrap_or_default();
        let (name, reason) = (&self.references[&*resource.id], one_line(&waiver.reason));
        self.line(format!("\nwaive {name} {{ {when}reason = {reason}{until} }}"));
    }

    fn instance(&mut self, resource: &Resource) {
        let reference = self.references[&*resource.id].clone();
        let ty = match &resource.kind {
            Kind::Builtin(builtin) => builtin.name.into(),
            Kind::Script(script) => self.types[&*script.name].clone(),
            Kind::Imported(imported) => {
                format!("{}.{}", self.types[&*imported.module_name], identifier(&imported.friendly_name))
            }
        };
        self.comment_on(subject(resource, None));
        // A name that had to change lives on as the title in reports.
        let is_renamed = self.ids[&resource.id] != resource.id;
        self.document(resource.title.as_deref().or(is_renamed.then_some(&resource.id)));
        let key = resource.item_name.as_ref().map(|key| format!("[{}]", self.expr(key, "key")));
        self.line(format!("{ty} {reference}{} {{", key.unwrap_or_default()));

        let declared = resource.kind.properties();
        let mut properties: Vec<_> = resource.properties.iter().collect();
        properties.sort_by_cached_key(|(name, _)| {
            let position = declared.iter().position(|property| property.name == *name);
            (position.is_none_or(|position| !declared[position].is_key), position.unwrap_or(usize::MAX))
        });
        for (name, expr) in properties {
            self.comment_on(subject(resource, Some(name)));
            if let Some(value) = self.property(resource, name, expr) {
                self.line(format!("{} = {value}", identifier(name)));
            }
        }

        if !resource.controls.is_empty() && resource.kind.property("controls").is_none() {
            let controls = resource.controls.iter().map(|control| one_line(control));
            self.line(format!("controls = [{}]", text::join(controls, ", ")));
        }

        match resource.audit_only.as_deref() {
            Some("") => self.line("audit_only = true"),
            Some(why) => self.line(format!("audit_only = {}", one_line(why))),
            None => {}
        }

        if let Some(window) = &resource.window
            && resource.kind.property("window").is_none()
        {
            let window = self.expr(window, "window");
            self.line(format!("window = {window}"));
        }

        let triggers = TriggerKind::ALL.map(|kind| {
            let sources = resource.triggers.iter().filter(|trigger| trigger.kind == kind);
            (kind.property(), sources.map(|trigger| &trigger.source).collect())
        });
        for (property, ids) in
            triggers.into_iter().chain([("depends_on", Vec::from_iter(&resource.depends_on))])
        {
            let references: Vec<_> = ids.into_iter().filter_map(|id| self.references.get(&**id)).collect();
            if !references.is_empty() {
                self.line(format!("{property} = [{}]", text::join(references, ", ")));
            }
        }
        self.line("}");
    }

    /// `None` when it has its default.
    fn property(&mut self, resource: &Resource, name: &str, expr: &Expr) -> Option<String> {
        let declared = resource.kind.property(name);
        let file_name =
            resource.properties.text("path").and_then(|path| path.rsplit('/').next()).unwrap_or(&resource.id);
        let stored = match (declared.map(|property| &property.ty), expr.as_value()) {
            (_, Some(value)) if declared.and_then(Property::default_value) == Some(value) => return None,
            (Some(Type::Bytes), Some(Value::String(text))) if text.len() > INLINE_BYTES => {
                Some(self.files.store(file_name, text.as_bytes()))
            }
            (Some(Type::Map(item)), Some(Value::Map(tree))) if **item == Type::Bytes => {
                self.files.store_tree(file_name, tree)
            }
            _ => None,
        };
        Some(stored.unwrap_or_else(|| self.expr(expr, file_name)))
    }
}

/// A script body between single quotes, if it can be written so.
fn raw(text: &str) -> Option<String> {
    let is_plain = |text: &str| !text.contains(|c: char| c.is_control());
    match text.strip_suffix('\n') {
        None if is_plain(text) && !text.contains('\'') => Some(format!("'{text}'")),
        Some(line) if is_plain(line) && line.trim() == line && !line.contains("'''") => {
            Some(format!("'''\n{text}'''"))
        }
        _ => Some(quote(text)).filter(|literal| literal.starts_with('\'')),
    }
}
