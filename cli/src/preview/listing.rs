//! All that a configuration says, as entries with named fields, which can be printed and compared.
//!
//! Each struct is taken apart in full, so that a field which is added to it cannot be missing from a difference.

use std::collections::{BTreeMap, HashMap};

use dscc_model::azure::{Assignment, PackageRef};
use dscc_model::{
    Configuration, Expr, Kind, LateScope, LateWaiver, Parameter, Project, Properties, Resource, ScriptType,
    ScriptUser, TriggerKind, Value, Waiver, dsc, text,
};

use super::finish::Finished;
use super::wording::{self, Worded, inline};

#[derive(Default)]
pub struct Listing {
    /// The configuration's name. There is none for the Azure blocks.
    pub name: Option<String>,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    /// A resource's type, or a keyword such as `policy param`.
    pub kind: String,
    pub id: String,
    /// Only among resources does the order count.
    pub is_resource: bool,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: String,
    pub value: Worded,
    /// Whether it says which object the entry is about, and so is shown beside any change.
    pub is_key: bool,
}

impl Entry {
    fn new(kind: &str, id: &str) -> Self {
        Self { kind: kind.into(), id: id.into(), is_resource: false, fields: Vec::new() }
    }

    /// Null adds nothing.
    fn add(&mut self, name: &str, value: impl Into<Expr>) {
        let expr = value.into();
        if expr != Expr::Value(Value::Null) {
            let parts = wording::parts(name, &expr).into_iter();
            self.fields.extend(parts.map(|(name, value)| Field { name, value, is_key: false }));
        }
    }

    fn add_source(&mut self, name: &str, source: String) {
        self.fields.push(Field { name: name.into(), value: Worded::Inline(source), is_key: false });
    }

    fn add_names<'a>(&mut self, name: &str, names: impl Iterator<Item = &'a String>) {
        let names: Vec<_> = names.map(String::as_str).collect();
        if !names.is_empty() {
            self.add(name, Value::list(names));
        }
    }

    /// `properties` and `scopes` are the resource's own, or what is left of them on one machine. So are the waivers,
    /// which the caller adds.
    fn of_resource(resource: &Resource, id: &str, properties: &Properties, scopes: &[LateScope]) -> Self {
        let Resource {
            id: _,
            title,
            controls,
            kind,
            properties: _,
            scopes: _,
            item_name,
            depends_on,
            triggers,
            waiver: _,
            late_waivers: _,
            window,
            audit_only,
        } = resource;
        let mut entry = Self { is_resource: true, ..Self::new(kind.name(), id) };
        entry.add("(title)", title.as_deref());
        let conditions = scopes.iter().map(|scope| match scope {
            LateScope::If(condition) => format!("if {}", inline(condition)),
            LateScope::For { variable, items } => format!("for {variable} in {}", inline(items)),
        });
        if !scopes.is_empty() {
            entry.add_source("(applies)", text::join(conditions, ", "));
            item_name.iter().for_each(|name| entry.add_source("(item)", inline(name)));
        }
        for property in kind.properties() {
            let Some(expr) = properties.expr(&property.name) else { continue };
            let first = entry.fields.len();
            entry.add(&property.name, expr.clone());
            entry.fields[first..].iter_mut().for_each(|field| field.is_key = property.is_key);
        }
        entry.add_names("controls", controls.iter());
        entry.add_names("depends_on", depends_on.iter());
        for kind in TriggerKind::ALL {
            entry.add_names(
                kind.property(),
                triggers.iter().filter(|it| it.kind == kind).map(|it| &it.source),
            );
        }
        match audit_only.as_deref() {
            Some("") => entry.add("(audit_only)", true),
            why => entry.add("(audit_only)", why),
        }
        entry.add("(window)", window.clone().unwrap_or(Value::Null.into()));
        entry
    }

    fn with_waivers(mut self, waiver: Option<&Waiver>, late_waivers: &[LateWaiver]) -> Self {
        if !late_waivers.is_empty() {
            let line = |LateWaiver { waiver, when }: &LateWaiver| format!("if {}, {waiver}\n", inline(when));
            let value = Worded::Items(late_waivers.iter().map(line).collect());
            self.fields.push(Field { name: "(waivers)".into(), value, is_key: false });
        }
        if let Some(Waiver { reason, until }) = waiver {
            self.add("(waived)", reason.as_str());
            self.add("(waived until)", until.map(|day| day.to_string()));
        }
        self
    }

    fn of_script_type(ScriptType { name, properties, get, test, set, timeout, user }: &ScriptType) -> Self {
        let mut entry = Self::new("resource", name);
        for property in properties {
            let key = if property.is_key { "key " } else { "" };
            entry.add_source(&format!("({}'s type)", property.name), format!("{key}{}", property.ty));
        }
        entry.add("timeout", format!("{timeout:?}"));
        match user {
            Some(ScriptUser::Named(name)) => entry.add("user", name.as_str()),
            Some(ScriptUser::Property(name)) => entry.add_source("user", name.clone()),
            None => {}
        }
        for (verb, script) in [("get", get), ("test", test), ("set", set)] {
            if let Some(script) = script {
                entry.add(&format!("{verb} {:?}", script.interpreter).to_lowercase(), script.text.as_str());
            }
        }
        entry
    }

    fn of_module(dsc::Module { name, version, files }: &dsc::Module) -> Self {
        let mut entry = Self::new("module", name);
        entry.add("version", version.as_str());
        files.iter().for_each(|(path, bytes)| entry.add(&format!("file {path}"), Value::from_bytes(bytes)));
        entry
    }

    fn of_assignment(assignment: &Assignment, project: &Project) -> Self {
        let Assignment {
            name,
            deployed_as,
            description,
            package,
            scope,
            mode,
            tags,
            exclude_tags,
            locations,
            exclude,
            arc,
            scale_sets,
            parameters,
            exemptions,
            remediation_limit,
        } = assignment;
        let texts = |map: &BTreeMap<String, String>| {
            Value::map(map.iter().map(|(key, it)| (key, it.as_str().into())))
        };
        let mut entry = Self::new("assignment", name);
        entry.add("description", description.as_deref());
        match *package {
            PackageRef::Configuration(index) => {
                entry.add_source("package", project.configurations[index].name.clone())
            }
            PackageRef::Released(index) => {
                let released = &project.released[index];
                entry.add_source(
                    "package",
                    format!("{}, SHA-256 {}", released.path, text::sha256(&released.bytes)),
                );
            }
        }
        entry.add("scope", scope.as_str());
        entry.add("mode", mode.as_str());
        parameters.iter().for_each(|(name, value)| entry.add(&format!("parameters.{name}"), value.clone()));
        let unless_empty =
            |value: Value| if value.to_string().len() > "[]".len() { value } else { Value::Null };
        entry.add("tags", unless_empty(texts(tags)));
        entry.add("exclude_tags", unless_empty(texts(exclude_tags)));
        entry.add("locations", unless_empty(Value::list(locations.iter().map(String::as_str))));
        entry.add("exclude", unless_empty(Value::list(exclude.iter().map(|it| it.as_str()))));
        entry.add("arc", *arc);
        entry.add("scale_sets", *scale_sets);
        entry.add("remediation_limit", *remediation_limit);
        if deployed_as != name {
            entry.add("deployed_as", deployed_as.as_str());
        }
        if !exemptions.is_empty() {
            entry.add_source("exemptions", digest(exemptions));
        }
        entry
    }
}

/// Says only that they differ.
fn digest(settings: &dyn std::fmt::Debug) -> String {
    format!("<digest {}; `dscc plan` shows more>", &text::sha256(format!("{settings:?}").as_bytes())[..12])
}

impl Listing {
    /// With its late values as expressions.
    pub fn of_configuration(configuration: &Configuration) -> Self {
        let entry = |it: &Resource| {
            Entry::of_resource(it, &it.id, &it.properties, &it.scopes)
                .with_waivers(it.waiver.as_ref(), &it.late_waivers)
        };
        let entries = configuration.resources.iter().map(entry).collect();
        Self { name: Some(configuration.name.clone()), entries }.with_declarations(configuration)
    }

    /// Only the resources.
    pub fn of_finished(finished: &Finished) -> Self {
        let (mut entries, mut uses) = (Vec::new(), HashMap::<&str, usize>::new());
        for it in &finished.instances {
            let open_waivers = if it.may_be_waived { &it.resource.late_waivers[..] } else { &[] };
            let mut entry = Entry::of_resource(it.resource, &it.id, &it.properties, &it.undecided)
                .with_waivers(it.waiver, open_waivers);
            if !it.failures.is_empty() {
                entry.add_source("(error)", text::join(it.failures.iter().map(|it| &it.message), "; "));
            }
            // Nothing makes the items of a late `for` have different names.
            let count = uses.entry(&it.id).or_default();
            *count += 1;
            if *count > 1 {
                entry.id += &format!(" ({count})");
            }
            entries.push(entry);
        }
        Self { name: Some(finished.configuration.name.clone()), entries }
    }

    /// Adds all but the resources: the settings, the policy parameters, and the code of types that are not built in.
    pub fn with_declarations(mut self, configuration: &Configuration) -> Self {
        let Configuration {
            name,
            version,
            platform,
            description,
            rows,
            removed,
            window,
            parameters,
            resources,
            modules,
            metaconfig,
        } = configuration;
        let dsc::Metaconfig { audit_only, frequency_minutes } = metaconfig;
        let mut settings = Entry::new("configuration", "");
        settings.add("name", name.as_str());
        settings.add("description", description.as_deref());
        settings.add("platform", platform.to_string().to_lowercase());
        settings.add("version", version.as_str());
        settings.add("rows", rows.map(|rows| rows as i64));
        settings.add("removed", (*removed == dscc_model::Removed::Revert).then_some("revert"));
        window.iter().for_each(|window| settings.add("window", window.clone()));
        settings.add("audit_only", audit_only.then_some(true));
        settings.add("frequency_minutes", *frequency_minutes);
        let mut entries = vec![settings];
        for Parameter { name, ty, default, description } in parameters {
            let mut entry = Entry::new("policy param", name);
            entry.add("description", description.as_deref());
            entry.add_source("type", ty.to_string());
            match default {
                Some(Value::Null) => entry.add_source("default", "null".into()),
                default => entry.add("default", default.clone()),
            }
            entries.push(entry);
        }
        let mut script_types = BTreeMap::new();
        for resource in resources {
            if let Kind::Script(script) = &resource.kind {
                script_types.insert(&script.name, script);
            }
        }
        entries.extend(script_types.into_values().map(|it| Entry::of_script_type(it)));
        entries.extend(modules.iter().map(|it| Entry::of_module(it)));
        self.entries.splice(..0, entries);
        self
    }

    pub fn of_azure(project: &Project) -> Self {
        let mut entries = Vec::new();
        if let Some(azure) = &project.azure {
            let mut entry = Entry::new("azure", "");
            entry.add_source("settings", digest(azure));
            entries.push(entry);
        }
        entries.extend(project.assignments.iter().map(|it| Entry::of_assignment(it, project)));
        Self { name: None, entries }
    }
}
