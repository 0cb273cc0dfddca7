//! A `resource` declaration: its properties, its settings and its bodies.

use std::collections::HashMap;

use dscc_dsl::tree::{self, Definition, ItemKind, ScriptBody, ScriptRole};
use dscc_model::{Interpreter, Property, Script, Type};

use super::checker::Checker;
use super::names;
use super::relations::{self, Sort};
use super::scope::{DeclarationId, Scope};
use super::syntax::{Context, fields};
use crate::program::{Binding, InstanceOf, ResourceType, ScriptUser, Statement};
use crate::{Code, Diagnostic, Location, wording};

const INTERPRETERS: [(&str, Interpreter); 4] = [
    ("sh", Interpreter::Sh),
    ("bash", Interpreter::Bash),
    ("python", Interpreter::Python),
    ("pwsh", Interpreter::Pwsh),
];

impl<'a> Checker<'a, '_> {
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
