//! What can be instantiated: built-ins, `resource` and `component` declarations, and modules' resources.

use std::rc::Rc;
use std::sync::Arc;

use dscc_dsl::tree::{self, Definition, Field, ItemKind, Path};
use dscc_model::{Builtin, Platform, Property, dsc};

use super::checker::Checker;
use super::relations;
use super::scope::{DeclarationId, Meaning};
use super::signature::Signature;
use super::syntax::fields;
use crate::modules::Module;
use crate::program::{InstanceOf, Statement};
use crate::{Code, Diagnostic, wording};

impl<'a> Checker<'a, '_> {
    /// The type of an instance. Only top-level names count, so an instance can be named like an import.
    pub(super) fn signature(&mut self, Path { alias, name }: &'a Path) -> Option<Rc<Signature>> {
        let id = match alias.as_ref().map(|alias| self.alias(alias)) {
            Some(Meaning::Import(file)) => self.imported(file, name)?,
            Some(Meaning::Module(module)) => return self.imported_signature(&module, name),
            Some(_) => return None,
            None => {
                let declared = self.find_in_file(self.file, &name.text);
                let is_type = |id: usize| matches!(self.declarations[id].meaning, Meaning::ResourceType(_));
                match (declared, dscc_resources::named(&name.text)) {
                    (Some(id), builtin) if builtin.is_none() || is_type(id) => id,
                    (_, Some(builtin)) => {
                        let signature = self.built_in(builtin);
                        self.index_use(name.span, signature.symbol);
                        return Some(signature);
                    }
                    _ => {
                        if !self.passes_over_unknown(&name.text) {
                            self.report(self.unknown_resource_type(name));
                        }
                        return None;
                    }
                }
            }
        };
        match self.meaning(id, name.span) {
            Meaning::ResourceType(signature) => return Some(signature),
            Meaning::Broken => {}
            Meaning::Configuration(_) => {
                let help = "to use it inside another configuration, declare it as a `component`";
                self.report(self.wrong_kind(id, name.span, "a resource type").help(help));
            }
            _ => self.report(self.wrong_kind(id, name.span, "a resource type")),
        }
        None
    }

    pub(super) fn built_in(&mut self, builtin: &'static Builtin) -> Rc<Signature> {
        if let Some(known) = self.built_in.get(builtin.name) {
            return known.clone();
        }
        let signature = Signature::new(builtin.name, InstanceOf::Builtin(builtin), &builtin.properties[..]);
        let signature =
            self.index_built_in(Signature { triggers: builtin.triggers, ..signature }, builtin.summary);
        self.built_in.insert(builtin.name, signature.clone());
        signature
    }

    fn imported_signature(&mut self, module: &Module, name: &tree::Name) -> Option<Rc<Signature>> {
        let (definition, at) = (&module.definition, self.at(name.span));
        if let Some(resource) = definition.resource(&name.text) {
            let signature = self.module_signature(resource);
            self.index_use(name.span, signature.symbol);
            return Some(signature);
        }
        let names = definition.resources.iter().map(|resource| resource.friendly_name.as_str());
        match definition.refusal(&name.text) {
            Some(refusal) => self.report(wording::problem(Code::AgentCannotRun, at, refusal)),
            None if name.text.is_empty() => {}
            None => {
                let message =
                    format!("the module `{}` has no resource `{}`", definition.module.name, name.text);
                let diagnostic = Diagnostic::new(Code::UnknownName, at, message);
                self.report(diagnostic.suggest_or_list(&name.text, "it has", names));
            }
        }
        None
    }

    pub(super) fn module_signature(&mut self, resource: &Arc<dsc::ResourceType>) -> Rc<Signature> {
        let key = Arc::as_ptr(resource);
        if let Some(known) = self.from_modules.get(&key) {
            return known.clone();
        }
        let of = InstanceOf::Imported(resource.clone());
        let signature = Signature::new(&resource.friendly_name, of, resource.properties.clone());
        let doc = format!("A resource of {} {}.", resource.module_name, resource.module_version);
        let signature = self.index_built_in(signature, &doc);
        self.from_modules.insert(key, signature.clone());
        signature
    }

    fn unknown_resource_type(&self, name: &tree::Name) -> Diagnostic {
        let message = format!("there is no resource type `{}`", name.text);
        let diagnostic = Diagnostic::new(Code::UnknownName, self.at(name.span), message);
        let exported = self.visible_names(|_| true).find(|alias| {
            match self.find_in_file(self.file, alias).map(|id| &self.declarations[id].meaning) {
                Some(Meaning::Import(file)) => {
                    self.find_in_file(*file, &name.text).is_some_and(|id| self.is_offered(id, self.file))
                }
                Some(Meaning::Module(module)) => module.definition.resource(&name.text).is_some(),
                _ => false,
            }
        });
        if let Some(alias) = exported {
            return diagnostic
                .help("name it through its import")
                .replace_with(format!("{alias}.{}", name.text));
        }
        let platform = self.platform();
        let ours = match name.text.to_lowercase().trim_start_matches("nx") {
            "lineinfile" | "fileline" | "file_line" => "Line",
            "blockinfile" => "Block",
            "exec" | "shell" | "script" => "Command",
            "folder" | "dir" => "Directory",
            "symlink" => "Link",
            "apt" | "yum" | "dnf" => "Package",
            "systemd" => "Service",
            "copy" | "template" => "File",
            "registry"
            | "environment"
            | "archive"
            | "msipackage"
            | "windowsfeature"
            | "windowsoptionalfeature"
            | "windowsprocess"
                if platform != Some(Platform::Linux) =>
            {
                return diagnostic.help(format!(
                    "on Windows, add `import module \"modules/PSDscResources\" as win` and write `win.{}`",
                    name.text
                ));
            }
            "node" => {
                return diagnostic.help(
                    "put the resources straight in the configuration; an `assignment` chooses the machines",
                );
            }
            _ => "",
        };
        let fits = |builtin: &&Builtin| platform.is_none_or(|own| builtin.platforms.contains(&own));
        let built_in = || dscc_resources::all().iter().filter(fits).map(|builtin| builtin.name);
        if built_in().any(|name| name == ours) {
            return diagnostic.here_it_is(ours);
        }
        let declared = self.visible_names(|found| matches!(found.meaning, Meaning::ResourceType(_)));
        diagnostic
            .suggest(&name.text, declared.chain(built_in()))
            .or_help(|| format!("the built-in types are {}", wording::names(built_in())))
    }

    /// The platform of the configuration around this place, if it is written plainly.
    fn platform(&self) -> Option<Platform> {
        let ItemKind::Configuration(definition) = &self.declarations[self.owner?].item?.kind else {
            return None;
        };
        Platform::named(definition.body.plain_text("platform")?)
    }

    pub(super) fn component_signature(&mut self, id: DeclarationId, definition: &'a Definition) {
        let index = self.components.partition_point(|(other, _)| *other < id);
        let properties = self.properties(definition);
        for (_, field) in fields(definition).filter(|(_, field)| field.key) {
            let diagnostic =
                Diagnostic::new(Code::Misplaced, self.at(field.name.span), "a component has no keys");
            self.report(diagnostic.help("remove `key`: its children say which objects it manages"));
        }
        self.define(id, definition, InstanceOf::Component(index), properties);
    }

    /// Checks a property's default, inside the component.
    pub(super) fn component_field(&mut self, id: DeclarationId, field: &'a Field) -> Option<Statement> {
        let ty = self.field_types.get(&id).cloned().unwrap_or_else(relations::nothing);
        let default = self.default(field.default.as_ref(), &ty, field.name.span);
        let is_broken = relations::is_nothing(&ty);
        let binding = self.bind(id, ty);
        Some(if is_broken {
            Statement::Let(binding, default?)
        } else {
            Statement::Default(binding, default?)
        })
    }

    pub(super) fn properties(&mut self, definition: &'a Definition) -> Vec<Property> {
        let mut properties = Vec::new();
        for (item, field) in fields(definition) {
            let (name, ty) = (&*field.name.text, self.ty(&field.ty));
            let is_required =
                field.default.is_none() && !relations::is_nullable(&ty) && !relations::is_nothing(&ty);
            let make = if is_required { Property::required } else { Property::optional };
            properties.push(Property {
                is_key: field.key,
                ..make(name, ty, item.doc.as_deref().unwrap_or_default())
            });
        }
        properties
    }

    pub(super) fn define(
        &mut self,
        id: DeclarationId,
        definition: &Definition,
        of: InstanceOf,
        properties: Vec<Property>,
    ) {
        let (symbol, has_gaps) = (self.declarations[id].symbol, definition.body.has_unreadable_items());
        let signature =
            Signature { symbol, has_gaps, ..Signature::new(&definition.name.text, of, properties) };
        let places: Vec<_> = fields(definition).map(|(_, field)| self.at(field.name.span)).collect();
        self.index_properties(&signature, &places);
        self.declarations[id].meaning = Meaning::ResourceType(Rc::new(signature));
    }
}
