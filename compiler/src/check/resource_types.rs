//! What can be instantiated: built-ins, `resource` and `component` declarations, and modules' resources.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use dscc_dsl::tree::{self, Definition, Field, ItemKind, Path, ScriptBody, ScriptRole};
use dscc_model::{Builtin, Interpreter, Platform, Property, Script, Type, dsc};

use super::checker::Checker;
use super::names;
use super::relations::{self, Sort};
use super::scope::{DeclarationId, Meaning, Scope};
use super::signature::Signature;
use super::syntax::{Context, fields};
use crate::modules::Module;
use crate::program::{Binding, InstanceOf, ResourceType, ScriptUser, Statement};
use crate::{Code, Diagnostic, Location, wording};

const INTERPRETERS: [(&str, Interpreter); 4] = [
    ("sh", Interpreter::Sh),
    ("bash", Interpreter::Bash),
    ("python", Interpreter::Python),
    ("pwsh", Interpreter::Pwsh),
];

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

    fn properties(&mut self, definition: &'a Definition) -> Vec<Property> {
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

    fn define(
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

    pub(super) fn resource_type(
        &mut self,
        id: DeclarationId,
        definition: &'a Definition,
    ) -> Option<Statement> {
        let errors = self.diagnostics.len();
        let declared = self.properties(definition);
        self.check_script_properties(definition, &declared);

        let lets = self.enter_block(Scope::default(), &definition.body, Context::Resource);
        let mut properties = Vec::new();
        for ((_, field), property) in fields(definition).zip(&declared) {
            let default = self.default(field.default.as_ref(), &property.ty, field.name.span);
            properties.push((Property { ty: property.ty.required().clone(), ..property.clone() }, default));
        }
        let (mut timeout, mut user, mut scripts) = (None, None, Vec::new());
        for item in &definition.body.items {
            match &item.kind {
                ItemKind::Script(script) => scripts.push((script, self.at(item.span))),
                ItemKind::Property(property) if property.name.text == "timeout" && timeout.is_none() => {
                    timeout = Some(self.check(&property.value, &Type::Duration).node);
                }
                ItemKind::Property(property) if property.name.text == "user" && user.is_none() => {
                    user = Some(self.script_user(&property.value, definition, &declared));
                }
                kind if Context::Resource.allows(kind) => {}
                _ => self.misplaced(item, Context::Resource),
            }
        }
        self.leave();

        let [get, test, set] =
            [ScriptRole::Get, ScriptRole::Test, ScriptRole::Set].map(|role| self.body(role, &scripts));
        let is_read = [&get, &test, &set].into_iter().flatten().count() == scripts.len();
        self.check_bodies(definition, &scripts);
        // Bodies get properties in their environment or in variables, which no report shows.
        properties.iter_mut().for_each(|(property, _)| property.takes_secret = !property.is_key);

        self.define(id, definition, InstanceOf::Script(id), declared);
        let is_sound = is_read
            && !definition.body.has_unreadable_items()
            && self.diagnostics[errors..].iter().all(|found| found.code == Code::ModuleCaveat);
        (is_sound && self.needed.is_empty()).then(|| {
            let at = self.at(definition.name.span);
            let binding =
                Binding { slot: id, name: self.unique_script_name(&definition.name.text, at).into(), at };
            Statement::ResourceType(Box::new(ResourceType {
                binding,
                lets,
                properties,
                get,
                test,
                set,
                timeout,
                user,
            }))
        })
    }

    /// The value of `user = …`, which is the name of a property or else a string.
    fn script_user(
        &mut self,
        value: &'a tree::Expr,
        definition: &Definition,
        declared: &[Property],
    ) -> ScriptUser {
        let at = self.at(value.span);
        let is_pwsh =
            |item: &tree::Item| matches!(&item.kind, ItemKind::Script(it) if it.language.text == "pwsh");
        if definition.body.items.iter().any(is_pwsh) {
            let message = "`pwsh` bodies run inside the agent's own PowerShell, so they cannot have a `user`";
            let help = "on Linux, write the bodies in `sh`, `bash` or `python`";
            self.report(Diagnostic::new(Code::BadResourceType, at, message).help(help));
        }
        if matches!(&value.kind, tree::ExprKind::String(name) if name.trim().is_empty()) {
            self.report(Diagnostic::new(Code::BadResourceType, at, "`user` cannot be blank"));
        }
        let is_named = |it: &&Property| matches!(&value.kind, tree::ExprKind::Name(name) if *name == it.name);
        let Some(Property { name, ty, .. }) = declared.iter().find(is_named) else {
            return ScriptUser::Named(self.check(value, &Type::String).node);
        };
        if *ty.required() != Type::String {
            let message = format!("a user's name is a string, but `{name}` is {}", wording::ty(ty));
            self.report(Diagnostic::new(Code::BadResourceType, at, message));
        }
        ScriptUser::Property(name.clone())
    }

    /// Two files can declare the same name, but a package has one class for each type. A library's types carry its
    /// name, so that theirs do not depend on what else a project imports, or in which order.
    fn unique_script_name(&mut self, declared: &str, at: Location) -> String {
        let library = self.session.library_of(self.file).map(str::to_owned);
        let plain = library.as_deref().map(crate::libraries::type_prefix).unwrap_or_default() + declared;
        let (mut name, mut count) = (plain.clone(), 1);
        while let Some((owner, first)) = self.script_names.get(&name.to_lowercase()).cloned() {
            if owner != library {
                let message = format!("this type and another would both be `{name}` in a package");
                let help = "rename your type, or add the library under another name with `dscc add --name`";
                self.report(
                    Diagnostic::new(Code::BadResourceType, at, message)
                        .related(first, "the other")
                        .help(help),
                );
                break;
            }
            count += 1;
            name = format!("{plain}_{count}");
        }
        self.script_names.insert(name.to_lowercase(), (library, at));
        name
    }

    fn check_script_properties(&mut self, definition: &Definition, declared: &[Property]) {
        let places = || fields(definition).map(|(_, field)| (&*field.name.text, self.at(field.name.span)));
        let mut found = names::case_clashes(places());
        let mut seen = HashMap::new();
        found.extend(
            places().filter_map(|(name, at)| Some(names::duplicate(name, seen.insert(name, at)?, at))),
        );
        for ((_, field), Property { ty, is_key, .. }) in fields(definition).zip(declared) {
            let is_single =
                [Sort::Null, Sort::List, Sort::Map].into_iter().all(|sort| !relations::has_sort(ty, sort));
            if *is_key && !is_single {
                let message = format!("a key is a single value that is never null, not {}", wording::ty(ty));
                found.push(Diagnostic::new(Code::BadResourceType, self.at(field.ty.span), message));
            }
        }
        found.into_iter().for_each(|diagnostic| self.report(diagnostic));
    }

    fn check_bodies(&mut self, definition: &Definition, scripts: &[(&tree::Script, Location)]) {
        let has = |role| scripts.iter().any(|(script, _)| script.role == role);
        let language = |is_pwsh| {
            let languages = scripts.iter().map(|(script, _)| &script.language);
            let mut known =
                languages.filter(|name| INTERPRETERS.iter().any(|(known, _)| *known == name.text));
            known.find(|name| (name.text == "pwsh") == is_pwsh).map(|name| self.at(name.span))
        };
        let (name, at) = (&definition.name.text, self.at(definition.name.span));
        let error = |at, message: String| Diagnostic::new(Code::BadResourceType, at, message);
        self.report(match (language(true), language(false)) {
            (Some(pwsh), Some(other)) => error(other, format!("`{name}` mixes `pwsh` with another language"))
                .related(pwsh, "this body is `pwsh`")
                .help("`pwsh` bodies get their values and give their results in another way than the rest, so a type has only one kind"),
            _ if definition.body.has_unreadable_items() || has(ScriptRole::Test) => return,
            (Some(_), None) => error(at, format!("`{name}` needs a `test`, as every `pwsh` resource does"))
                .help("add `test pwsh '…'`, which returns `$true` or `$false`"),
            _ if has(ScriptRole::Get) => return,
            _ => error(at, format!("`{name}` has no way to tell whether a machine complies"))
                .help("add a `get`, which prints `name=value` lines, or a `test`, which exits 0 or 1"),
        });
    }

    fn body(&mut self, role: ScriptRole, scripts: &[(&tree::Script, Location)]) -> Option<Script> {
        let mut written = scripts.iter().filter(|(script, _)| script.role == role);
        let (script, at) = written.next()?;
        for (_, again) in written {
            let diagnostic = Diagnostic::new(
                Code::BadResourceType,
                *again,
                format!("there are two `{}` bodies", role.keyword()),
            );
            self.report(diagnostic.related(*at, "the first is here"));
        }
        let language = &script.language;
        let Some((_, interpreter)) = INTERPRETERS.into_iter().find(|(name, _)| *name == language.text) else {
            let message = format!("a body cannot be in `{}`", language.text);
            let diagnostic = Diagnostic::new(Code::BadResourceType, self.at(language.span), message);
            let diagnostic = match &*language.text.to_lowercase() {
                "" => return None,
                "powershell" | "ps1" => diagnostic.here_it_is("pwsh"),
                _ => diagnostic.suggest(&language.text, INTERPRETERS.map(|(name, _)| name)),
            };
            self.report(diagnostic.or_help(|| "the languages are `sh`, `bash`, `python` and `pwsh`".into()));
            return None;
        };
        let (text, file) = match &script.body {
            ScriptBody::Inline(text) => (text.value.clone(), None),
            ScriptBody::File(path) => {
                let at = self.at(path.span);
                let path = self.session.resolve(&path.value, at).ok()?;
                // A shell takes a lone CR for part of the line, so a first comment would swallow the script.
                let text = self.session.text(&path, Some(at)).ok()?.replace("\r\n", "\n").replace('\r', "\n");
                (text, Some(path))
            }
        };
        if interpreter == Interpreter::Pwsh {
            let (ScriptBody::Inline(literal) | ScriptBody::File(literal)) = &script.body;
            self.session.note_pwsh_body(&text, self.at(literal.span), file);
        }
        if let ScriptBody::File(path) = &script.body
            && text.trim().is_empty()
        {
            let message = format!("`{}` is empty, and an empty script always succeeds", path.value);
            self.report(Diagnostic::new(Code::BadResourceType, self.at(path.span), message));
        }
        if interpreter == Interpreter::Pwsh && dscc_package::modules::asks_for_restart(&text) {
            self.report(wording::asks_for_restart("this body", self.at(language.span)));
        }
        Some(Script { interpreter, text })
    }
}
