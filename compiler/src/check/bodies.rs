//! Bodies that set properties.

use dscc_dsl::tree::{self, Block, ItemKind, Span};
use dscc_model::{Presence, text};

use super::checker::Checker;
use super::relations::{self, nothing};
use super::scope::Scope;
use super::signature::{AUDIT_ONLY, CONTROLS, DEPENDS_ON, Signature, WINDOW};
use super::syntax::Context;
use crate::program::{Argument, Arguments, InstanceOf};
use crate::{Code, Diagnostic, Location, wording};

pub fn set_twice(name: &str, first: Location, again: Location) -> Diagnostic {
    Diagnostic::new(Code::RepeatedProperty, again, format!("`{name}` is set twice"))
        .related(first, "first set here")
}

impl<'a> Checker<'a, '_> {
    /// Checks a body that holds only properties and `let`. `special` takes the properties that are not plain
    /// values, and says whether it did. Without a signature only the values are checked.
    pub(super) fn body_of(
        &mut self,
        block: &'a Block,
        signature: Option<&Signature>,
        owner: Span,
        special: &mut dyn FnMut(&mut Self, &'a tree::Property) -> bool,
    ) -> Arguments {
        let lets = self.enter_block(Scope::default(), block, Context::Properties);
        let mut is_whole = true;
        for item in block.items.iter().filter(|item| !Context::Properties.allows(&item.kind)) {
            // What is not a resource type, such as PowerShell's `Node`, may be meant to hold anything.
            if signature.is_some() || matches!(item.kind, ItemKind::Field(_)) {
                self.misplaced(item, Context::Properties);
            }
            is_whole = false;
        }
        let arguments = self.arguments(block, signature, owner, is_whole, special);
        self.leave();
        Arguments { lets, ..arguments }
    }

    /// Checks the properties among a block's items. Unless it `is_whole`, none is reported as missing.
    pub(super) fn arguments(
        &mut self,
        block: &'a Block,
        signature: Option<&Signature>,
        owner: Span,
        mut is_whole: bool,
        special: &mut dyn FnMut(&mut Self, &'a tree::Property) -> bool,
    ) -> Arguments {
        signature.inspect(|signature| self.index_body(block.span, signature));
        is_whole &= !block.has_unreadable_items() && signature.is_some();
        let (mut values, mut seen) = (Vec::<Argument>::new(), Vec::<&tree::Name>::new());
        let mut is_repeated = false;
        for item in &block.items {
            let ItemKind::Property(property @ tree::Property { name, value }) = &item.kind else { continue };
            if self.is_full() {
                is_whole = false;
                break;
            }
            if let Some(first) = seen.iter().find(|first| first.text == name.text) {
                self.report(set_twice(&name.text, self.at(first.span), self.at(name.span)));
                is_repeated = true;
                continue;
            }
            seen.push(name);
            signature.inspect(|signature| self.index_property_use(name, signature));
            if special(self, property) {
                continue;
            }
            let found =
                signature.and_then(|signature| Some((signature, *signature.positions.get(&name.text)?)));
            let Some((signature, position)) = found else {
                if let Some(signature) =
                    signature.filter(|signature| !signature.has_gaps && !name.text.is_empty())
                {
                    self.report(self.unknown_property(name, signature));
                }
                // It may be a misspelt `depends_on` or `accept`.
                if !self.names_instances(value, &mut Vec::new()) {
                    self.has_actual = true;
                    self.check(value, &nothing());
                    self.has_actual = false;
                }
                is_whole = false;
                continue;
            };
            let declared = &signature.properties[position];
            self.has_actual = declared.is_condition;
            self.ignores_case = matches!(signature.of, InstanceOf::Imported(_));
            let typed = self.check(value, &signature.expected[position]);
            (self.has_actual, self.ignores_case) = (false, false);
            let falls_back = matches!(signature.of, InstanceOf::Component(_))
                && relations::is_nullable(&typed.ty)
                && !relations::is_nullable(&declared.ty);
            values.push(Argument {
                property: position,
                at: self.at(item.span),
                value: typed.node,
                falls_back,
            });
        }
        if is_whole && let Some(signature) = signature {
            let required =
                signature.properties.iter().filter(|property| property.presence == Presence::Required);
            let missing: Vec<_> =
                required.filter(|wanted| seen.iter().all(|name| name.text != wanted.name)).collect();
            if !missing.is_empty() {
                let names = wording::names(missing.iter().map(|property| property.name.as_str()));
                let diagnostic = Diagnostic::new(
                    Code::MissingProperty,
                    self.at(owner),
                    format!("this `{}` needs {names}", signature.name),
                );
                let described = missing.iter().map(|property| {
                    format!("`{}` is a {}. {}", property.name, wording::ty(&property.ty), property.doc)
                        .trim_end()
                        .to_owned()
                });
                self.report(diagnostic.help(text::join(described, "\n")));
                is_whole = false;
            }
        }
        Arguments { lets: Vec::new(), values, is_broken: !is_whole || is_repeated }
    }

    fn unknown_property(&self, name: &tree::Name, signature: &Signature) -> Diagnostic {
        let at = self.at(name.span);
        if let InstanceOf::Imported(resource) = &signature.of
            && let Some(refusal) = resource.property_refusal(&name.text)
        {
            return wording::problem(Code::AgentCannotRun, at, refusal);
        }
        let is_instance = !matches!(signature.of, InstanceOf::Unknown);
        let declared = signature.properties.iter().map(|property| property.name.as_str());
        let triggers = signature.triggers.iter().map(|kind| kind.property());
        let common: &[&str] = if is_instance { &[DEPENDS_ON, CONTROLS, WINDOW, AUDIT_ONLY] } else { &[] };
        let names = declared.chain(triggers).chain(common.iter().copied());
        let diagnostic = Diagnostic::new(
            Code::UnknownProperty,
            at,
            format!("`{}` has no property `{}`", signature.name, name.text),
        );
        let ours = match &*name.text.to_lowercase() {
            "ensure" => "state",
            "dependson" | "require" | "requires" | "after" => DEPENDS_ON,
            "dest" | "destinationpath" | "filename" => "path",
            "contents" => "content",
            "regexp" => "match",
            "name" => "names",
            "command" | "cmd" => "run",
            "subscribe" => "restart_on",
            "count" | "for_each" | "loop" | "with_items" if is_instance => {
                return diagnostic
                    .help("put the instance in a loop: `for name in names { Type id[name] { … } }`");
            }
            "when" | "condition" if is_instance => {
                return diagnostic.help("put the instance in `if condition { … }`");
            }
            "restart_on" | "reload_on" | "run_on"
                if matches!(
                    signature.of,
                    InstanceOf::Imported(_) | InstanceOf::Script(_) | InstanceOf::Component(_)
                ) =>
            {
                return diagnostic.help(format!(
                    "only dscc's built-in types can react to a change, and this `{}` is not one of them; \
                     `depends_on` still runs it after another resource",
                    signature.name
                ));
            }
            "notify" | "restart_on" | "reload_on" | "run_on"
                if is_instance && signature.triggers.is_empty() =>
            {
                return diagnostic.help("what reacts names its cause: `restart_on` or `reload_on` on a `Service`, `run_on` on a `Command`");
            }
            _ => "",
        };
        if names.clone().any(|name| name == ours) {
            return diagnostic.here_it_is(ours);
        }
        diagnostic.suggest_or_list(&name.text, "it has", names)
    }
}
