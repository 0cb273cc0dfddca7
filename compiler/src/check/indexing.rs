//! Recording the [`Index`]. Without one, each of these does nothing.

use std::collections::BTreeMap;
use std::rc::Rc;

use dscc_dsl::tree::{Item, ItemKind, Name, Span};
use dscc_model::{Presence, Type, Value};

use super::checker::Checker;
use super::scope::{Declaration, DeclarationId, Meaning, Scope};
use super::signature::{AUDIT_ONLY, CONTROLS, DEPENDS_ON, Signature, WINDOW, WINDOW_DOC};
use super::{relations, syntax, types};
use crate::program::InstanceOf;
use crate::{Index, Location, Symbol, SymbolId, SymbolKind};

/// How many levels of a record's fields become symbols.
const FIELD_DEPTH: usize = 4;

impl Index {
    fn add(&mut self, name: &str, kind: SymbolKind, detail: &str, doc: &str) -> SymbolId {
        self.symbols.push(Symbol {
            name: name.into(),
            kind,
            detail: detail.into(),
            doc: (!doc.is_empty()).then(|| doc.into()),
            definition: None,
            required: false,
            values: Vec::new(),
            members: Vec::new(),
        });
        self.symbols.len() - 1
    }

    fn add_global(&mut self, name: &str, kind: SymbolKind, detail: &str, doc: &str) -> SymbolId {
        let symbol = self.add(name, kind, detail, doc);
        self.globals.push(symbol);
        symbol
    }

    fn add_field(&mut self, name: &str, ty: &Type, depth: usize) -> SymbolId {
        let symbol = self.add(name, SymbolKind::Property, "", "");
        self.symbols[symbol].required = !relations::is_nullable(ty);
        self.describe(symbol, ty, depth);
        symbol
    }

    fn describe(&mut self, symbol: SymbolId, ty: &Type, depth: usize) {
        let members = match ty.required() {
            Type::Record(fields) if depth > 0 => {
                fields.iter().map(|(name, ty)| self.add_field(name, ty, depth - 1)).collect()
            }
            _ => Vec::new(),
        };
        let spelled = |value: &Value| value.as_str().map_or_else(|| value.to_string(), dscc_dsl::quote);
        let values = ty.required().allowed_values().iter().flatten().map(spelled).collect();
        let detail = if relations::is_nothing(ty) { String::new() } else { ty.to_string() };
        self.symbols[symbol] = Symbol { detail, values, members, ..self.symbols[symbol].clone() };
    }

    fn member(&self, symbol: SymbolId, name: &str) -> Option<SymbolId> {
        self.symbols[symbol].members.iter().copied().find(|member| self.symbols[*member].name == name)
    }

    fn global(&self, name: &str, kind: SymbolKind) -> Option<SymbolId> {
        self.globals
            .iter()
            .copied()
            .find(|id| self.symbols[*id].kind == kind && self.symbols[*id].name == name)
    }
}

impl<'a> Checker<'a, '_> {
    pub(super) fn start_index(&mut self) {
        let mut index = Index::default();
        for (name, _, doc) in &types::SCALARS {
            index.add_global(name, SymbolKind::Type, name, doc);
        }
        for (name, _, doc) in types::COLLECTIONS {
            index.add_global(name, SymbolKind::Type, &format!("{name}<T>"), doc);
        }
        for function in crate::callable::functions() {
            index.add_global(function.name, SymbolKind::Function, &function.usages.join("\n"), function.doc);
        }
        for (name, doc) in [
            ("fact", "What is read on the machine."),
            ("secret", "Secrets, read on the machine and never shown."),
        ] {
            let namespace = index.add_global(name, SymbolKind::Namespace, name, doc);
            for (name, source) in syntax::sources_of(name) {
                let member = index.add(name, SymbolKind::Property, "", source.doc());
                index.describe(member, &source.result(), FIELD_DEPTH);
                if let Some(argument) = source.argument() {
                    index.symbols[member].kind = SymbolKind::Function;
                    index.symbols[member].detail =
                        format!("{}({argument}): {}", source.name(), source.result());
                }
                index.symbols[namespace].members.push(member);
            }
        }
        self.index = Some(index);
        let built_in: Vec<_> =
            dscc_resources::all().iter().map(|builtin| self.built_in(builtin).symbol).collect();
        self.index.iter_mut().for_each(|index| index.globals.extend(&built_in));
    }

    pub(super) fn index_mark(&self) -> [usize; 4] {
        let lengths =
            |index: &Index| [index.symbols.len(), index.uses.len(), index.scopes.len(), index.bodies.len()];
        self.index.as_ref().map(lengths).unwrap_or_default()
    }

    pub(super) fn index_undo(&mut self, [symbols, uses, scopes, bodies]: [usize; 4]) {
        let Some(index) = &mut self.index else { return };
        index.symbols.truncate(symbols);
        index.uses.truncate(uses);
        index.scopes.truncate(scopes);
        index.bodies.truncate(bodies);
    }

    pub(super) fn index_declaration(
        &mut self,
        name: &str,
        kind: SymbolKind,
        at: Location,
        item: Option<&Item>,
    ) -> SymbolId {
        let Some(index) = &mut self.index else { return 0 };
        let detail = match item.map(|item| &item.kind) {
            Some(ItemKind::Instance(instance)) => {
                self.session.sources.text(Location { span: instance.ty.span(), ..at })
            }
            Some(ItemKind::Import(import)) => {
                let start = item.map_or(import.path.span, |item| item.span);
                let written = self.session.sources.text(Location { span: start.to(import.path.span), ..at });
                written.trim_start_matches("import").trim_start()
            }
            Some(ItemKind::Component(_)) => "component",
            Some(ItemKind::Resource(_)) => "resource",
            Some(ItemKind::Configuration(_)) => "configuration",
            _ => "",
        };
        let symbol =
            index.add(name, kind, detail, item.and_then(|item| item.doc.as_deref()).unwrap_or_default());
        index.symbols[symbol].definition = Some(at);
        symbol
    }

    pub(super) fn index_type(&mut self, symbol: SymbolId, ty: &Type) {
        self.index.iter_mut().for_each(|index| index.describe(symbol, ty, FIELD_DEPTH));
    }

    pub(super) fn index_usage(&mut self, symbol: SymbolId, usage: &str) {
        self.index.iter_mut().for_each(|index| index.symbols[symbol].detail = usage.into());
    }

    pub(super) fn index_scope(&mut self, scope: &Scope, span: Span) {
        let at = self.at(span);
        if let Some(index) = &mut self.index
            && !scope.names.is_empty()
        {
            index.scopes.push((at, symbols_in(scope, &self.declarations)));
        }
    }

    pub(super) fn index_use(&mut self, span: Span, symbol: SymbolId) {
        let at = self.at(span);
        self.index.iter_mut().for_each(|index| index.uses.push((at, symbol)));
    }

    fn index_found(&mut self, span: Span, find: impl FnOnce(&mut Index) -> Option<SymbolId>) {
        if let Some(symbol) = self.index.as_mut().and_then(find) {
            self.index_use(span, symbol);
        }
    }

    pub(super) fn index_global_use(&mut self, span: Span, name: &str, kind: SymbolKind) {
        self.index_found(span, |index| index.global(name, kind));
    }

    pub(super) fn index_source_use(&mut self, namespace: &str, span: Span, name: &Name) {
        self.index_global_use(span, namespace, SymbolKind::Namespace);
        self.index_found(name.span, |index| {
            index.member(index.global(namespace, SymbolKind::Namespace)?, &name.text)
        });
    }

    pub(super) fn index_field_use(&mut self, name: &Name, ty: &Type) {
        self.index_found(name.span, |index| Some(index.add_field(&name.text, ty, 1)));
    }

    pub(super) fn index_property_use(&mut self, name: &Name, signature: &Signature) {
        self.index_found(name.span, |index| index.member(signature.symbol, &name.text));
    }

    pub(super) fn index_body(&mut self, span: Span, signature: &Signature) {
        let at = self.at(span);
        self.index.iter_mut().for_each(|index| index.bodies.push((at, signature.symbol)));
    }

    pub(super) fn index_record(&mut self, fields: &BTreeMap<String, Type>, span: Span) {
        let at = self.at(span);
        let Some(index) = &mut self.index else { return };
        let record = index.add("", SymbolKind::Type, "", "");
        index.symbols[record].members =
            fields.iter().map(|(name, ty)| index.add_field(name, ty, 0)).collect();
        index.bodies.push((at, record));
    }

    /// Gives a symbol to a signature that has no declaration in the sources.
    pub(super) fn index_built_in(&mut self, mut signature: Signature, doc: &str) -> Rc<Signature> {
        if let Some(index) = &mut self.index {
            signature.symbol = index.add(&signature.name, SymbolKind::ResourceType, "resource", doc);
            self.index_properties(&signature, &[]);
        }
        Rc::new(signature)
    }

    /// `places` are where the properties are declared.
    pub(super) fn index_properties(&mut self, signature: &Signature, places: &[Location]) {
        let Some(index) = &mut self.index else { return };
        let mut members = Vec::new();
        for (position, property) in signature.properties.iter().enumerate() {
            let default = property.default_value().map(|value| format!(" The default is `{value}`."));
            let doc = format!("{}{}", property.doc, default.unwrap_or_default());
            let symbol = index.add(&property.name, SymbolKind::Property, "", doc.trim());
            index.describe(symbol, &property.ty, FIELD_DEPTH);
            index.symbols[symbol].required = property.presence == Presence::Required;
            index.symbols[symbol].definition = places.get(position).copied();
            members.push(symbol);
        }
        for trigger in signature.triggers {
            let doc = format!("The instances after whose change it must {}.", trigger.verb());
            members.push(index.add(trigger.property(), SymbolKind::Property, "list<instance>", &doc));
        }
        let common = [
            (DEPENDS_ON, "list<instance>", "The instances that run first. If one fails, this is skipped."),
            (
                CONTROLS,
                "list<string>",
                "The controls that it meets, such as \"NIST CM-6\". Reports list them.",
            ),
            (WINDOW, "string", WINDOW_DOC),
            (AUDIT_ONLY, "bool | string", "Its drift is reported and never corrected. A text says why."),
        ];
        for (name, ty, doc) in common {
            if !matches!(signature.of, InstanceOf::Unknown) && !signature.positions.contains_key(name) {
                members.push(index.add(name, SymbolKind::Property, ty, doc));
            }
        }
        index.symbols[signature.symbol].members = members;
    }

    /// A component's property is one symbol, inside the component and where it is set.
    pub(super) fn index_same_property(&mut self, id: DeclarationId, signature: &Signature, position: usize) {
        let Some(index) = &mut self.index else { return };
        index.symbols.pop();
        self.declarations[id].symbol = index.symbols[signature.symbol].members[position];
    }

    /// Fills in what imports and instances of components contain, now that all of it is declared.
    pub(super) fn index_members(&mut self) {
        if self.index.is_none() {
            return;
        }
        for id in 0..self.declarations.len() {
            let file = self.declarations[id].at.file;
            let members = match self.declarations[id].meaning.clone() {
                Meaning::Import(imported) => {
                    let mut offered = self.file_scopes[&imported].clone();
                    offered.names.retain(|_, id| self.is_offered(*id, file));
                    symbols_in(&offered, &self.declarations)
                }
                Meaning::Module(module) => module
                    .definition
                    .resources
                    .iter()
                    .map(|resource| self.module_signature(resource).symbol)
                    .collect(),
                Meaning::Instance { types, .. } => match self.component_named(file, types[0]) {
                    Some(component) => symbols_in(&self.children[component], &self.declarations),
                    None => continue,
                },
                _ => continue,
            };
            if let Some(index) = &mut self.index {
                index.symbols[self.declarations[id].symbol].members = members;
            }
        }
    }
}

fn symbols_in(scope: &Scope, declarations: &[Declaration]) -> Vec<SymbolId> {
    let mut symbols: Vec<_> = scope.names.values().map(|id| declarations[*id].symbol).collect();
    symbols.sort_unstable();
    symbols
}
