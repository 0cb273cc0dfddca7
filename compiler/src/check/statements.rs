//! The items of configurations and components, and what may stand where.

use dscc_dsl::tree::{self, Block, Item, ItemKind, Span};
use dscc_model::{Property, Type, Value};

use super::checker::Checker;
use super::names;
use super::relations::{self, nothing};
use super::scope::{DeclarationId, Meaning, Scope};
use super::signature::{AUDIT_ONLY, CONTROLS, Signature, WINDOW, WINDOW_DOC, ordering_property};
use super::syntax::{self, Context, is_keyword};
use crate::program::{Component, Configuration, Instance, InstanceOf, Node, Op, Statement, Waive};
use crate::{Code, Diagnostic, SymbolKind};

const WHEN: &str = "when";

pub fn configuration_properties() -> Vec<Property> {
    vec![
        Property::required("platform", Type::one_of(&["linux", "windows"]), "The machines that it is for."),
        Property::required("version", Type::String, "Three numbers, such as \"1.0.0\"."),
        Property::optional(
            AUDIT_ONLY,
            Type::Bool,
            "Whether the package may only audit, and never change a machine.",
        ),
        Property::optional(
            "frequency_minutes",
            Type::Int(15, 44_640),
            "The time between the agent's runs. Without it, that is 15 minutes.",
        ),
        Property::optional(WINDOW, Type::String, WINDOW_DOC),
        Property::optional(
            "removed",
            Type::one_of(&["keep", "revert"]),
            "Whether the changes of a resource that has left the source are only reported, or undone. By default they are kept.",
        ),
        Property::optional(
            "rows",
            Type::Int(1, dscc_package::MAX_ROWS as i64),
            &format!(
                "The most rows that the portal lists for its resources; {} by default.",
                dscc_package::DEFAULT_ROWS
            ),
        ),
    ]
}

pub fn waiver_properties() -> Vec<Property> {
    vec![
        Property::required("reason", Type::String, "Why the rule does not apply. Reports show it."),
        Property::optional(
            WHEN,
            Type::Bool,
            "The machines, or the items of a loop, that it is for. It can be late.",
        ),
        Property::optional(
            "until",
            Type::String,
            "The last day on which it holds, in UTC, such as \"2027-06-30\".",
        ),
    ]
}

impl<'a> Checker<'a, '_> {
    pub(super) fn component(&mut self, index: usize) -> Component {
        let (id, item) = self.components[index];
        let (ItemKind::Component(definition), Meaning::ResourceType(signature)) =
            (&item.kind, self.declarations[id].meaning.clone())
        else {
            unreachable!("components have been resolved")
        };
        (self.file, self.owner) = (self.declarations[id].at.file, Some(id));
        let mut scope = self.children[index].clone();
        let mut slots = Vec::new();
        for ((item, field), property) in syntax::fields(definition).zip(signature.properties.iter()) {
            let slot =
                self.declare(&mut scope, &field.name, Some(item), SymbolKind::Property, Meaning::Unresolved);
            self.index_same_property(slot, &signature, slots.len());
            self.field_types.insert(slot, property.ty.clone());
            slots.push(slot);
        }
        let declared =
            [slots.clone(), self.declare_values(&mut scope, &definition.body, Context::Component)].concat();
        self.enter(scope, definition.body.span);
        let mut body = self.resolve(&declared);
        self.statements(&definition.body, Context::Component, &mut body);
        self.leave();
        let properties = slots.into_iter().map(|slot| (slot, self.declarations[slot].name.into())).collect();
        Component { is_endless: true, properties, body }
    }

    pub(super) fn configuration(&mut self, id: DeclarationId) -> Option<Configuration> {
        let (item, at) = (self.declarations[id].item?, self.declarations[id].at);
        let ItemKind::Configuration(definition) = &item.kind else { return None };
        (self.file, self.owner) = (at.file, Some(id));
        let mut scope = Scope::default();
        self.declare_instances(&mut scope, &definition.body);
        let mut body = self.enter_block(scope, &definition.body, Context::Configuration);
        self.note_policy_parameters(&body, &definition.body);

        let signature = self.block_signature("configuration", configuration_properties);
        let is_whole = definition.body.items.iter().all(|item| !matches!(item.kind, ItemKind::Field(_)));
        let mut window = None;
        let settings =
            self.arguments(&definition.body, Some(&signature), at.span, is_whole, &mut |this, property| {
                this.take_window(property, &mut window)
            });
        self.statements(&definition.body, Context::Configuration, &mut body);
        self.leave();
        Some(Configuration {
            name: definition.name.text.clone(),
            at,
            description: item.doc.clone(),
            settings,
            window,
            body,
        })
    }

    fn note_policy_parameters(&mut self, declared: &[Statement], block: &Block) {
        let parameters = declared.iter().filter_map(|statement| match statement {
            Statement::Param(param) => Some(param),
            _ => None,
        });
        for clash in
            names::case_clashes(parameters.clone().map(|param| (&*param.binding.name, param.binding.at)))
        {
            self.report(clash);
        }
        let fields = parameters.clone().map(|param| {
            let ty =
                if param.default.is_some() { Type::optional(param.ty.clone()) } else { param.ty.clone() };
            (&*param.binding.name, ty)
        });
        let is_unsure =
            block.has_unreadable_items() || parameters.clone().any(|param| relations::is_nothing(&param.ty));
        self.policy_types.push(if is_unsure { nothing() } else { Type::record(fields) });
    }

    /// The signature of a block that is part of the language.
    pub(super) fn block_signature(
        &mut self,
        keyword: &'static str,
        properties: impl FnOnce() -> Vec<Property>,
    ) -> std::rc::Rc<Signature> {
        if !self.built_in.contains_key(keyword) {
            let signature =
                self.index_built_in(Signature::new(keyword, InstanceOf::Unknown, properties()), "");
            self.built_in.insert(keyword, signature);
        }
        self.built_in[keyword].clone()
    }

    /// Checks the items of a block that are not declarations.
    pub(super) fn statements(&mut self, block: &'a Block, context: Context, checked: &mut Vec<Statement>) {
        let inner = match context {
            Context::File | Context::Deployment => Context::Deployment,
            _ => Context::Instances,
        };
        for item in &block.items {
            let statement = match &item.kind {
                kind if !context.allows(kind) => {
                    self.misplaced(item, context);
                    Statement::Broken
                }
                ItemKind::Instance(instance) => self.instance(instance, item),
                ItemKind::Waive(waive) => self.waive(waive),
                ItemKind::Azure(body) => self.azure(body, item),
                ItemKind::Assignment(assignment) => self.assignment(assignment, item),
                ItemKind::For(written) => {
                    let each = self.enter_loop(&written.each, written.body.span);
                    let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
                    let body = self.block(&written.body, inner);
                    self.is_in_loop = was_in_loop;
                    self.leave();
                    Statement::For(each.into(), body)
                }
                ItemKind::If(written) => self.branches(written, inner),
                ItemKind::Error => Statement::Broken,
                _ => continue,
            };
            checked.push(statement);
        }
    }

    fn block(&mut self, block: &'a Block, context: Context) -> Vec<Statement> {
        let mut body = self.enter_block(Scope::default(), block, context);
        self.statements(block, context, &mut body);
        self.leave();
        body
    }

    fn branches(&mut self, written: &'a tree::If, context: Context) -> Statement {
        let before = self.ruled_out.len();
        let mut branches = Vec::new();
        for branch in &written.branches {
            let condition = self.check(&branch.condition, &Type::Bool).node;
            let body = self.given(&condition, true, |this| this.block(&branch.body, context));
            self.assume(&condition, false);
            branches.push((condition, body));
        }
        if let Some(body) = &written.otherwise {
            let always = Node { op: Op::Value(Value::Bool(true)), at: self.at(body.span) };
            branches.push((always, self.block(body, context)));
        }
        self.ruled_out.truncate(before);
        Statement::If(branches)
    }

    fn instance(&mut self, written: &'a tree::Instance, item: &Item) -> Statement {
        let signature = self.signature(&written.ty);
        let key = self.instance_key(&written.name, written.key.as_ref());
        let (mut references, mut controls, mut window, mut audit_only) = (Vec::new(), None, None, None);
        let arguments =
            self.body_of(&written.body, signature.as_deref(), written.name.span, &mut |this, property| {
                let name = &property.name.text;
                // A property that the type declares wins, so that a new common one breaks no source.
                if signature.as_ref().is_some_and(|signature| signature.positions.contains_key(name)) {
                    return false;
                }
                if name == CONTROLS && signature.as_ref().is_some_and(|signature| !signature.has_gaps) {
                    controls =
                        Some(this.check(&property.value, &Type::optional(Type::list(Type::String))).node);
                    return true;
                }
                if name == AUDIT_ONLY && signature.as_ref().is_some_and(|signature| !signature.has_gaps) {
                    let ty = Type::optional(Type::union([Type::Bool, Type::String]));
                    audit_only = Some(this.check(&property.value, &ty).node);
                    return true;
                }
                if signature.as_ref().is_some_and(|it| !it.has_gaps)
                    && this.take_window(property, &mut window)
                {
                    return true;
                }
                let Some(trigger) = ordering_property(name) else { return false };
                if let (Some(signature), Some(trigger)) = (&signature, trigger)
                    && !signature.triggers.contains(&trigger)
                {
                    return false;
                }
                references.push((trigger, this.references(&property.value)));
                true
            });
        Statement::Instance(Box::new(Instance {
            of: signature.map_or(InstanceOf::Unknown, |signature| signature.of.clone()),
            type_at: self.at(written.ty.span()),
            name: written.name.text.clone(),
            at: self.at(written.name.span),
            key,
            title: item.doc.clone(),
            controls,
            audit_only,
            window,
            arguments,
            references,
        }))
    }

    /// Says whether the property is `window`.
    fn take_window(&mut self, property: &'a tree::Property, window: &mut Option<Node>) -> bool {
        let is_window = property.name.text == WINDOW;
        if is_window {
            *window = Some(self.check(&property.value, &Type::optional(Type::String)).node);
        }
        is_window
    }

    pub(super) fn instance_key(&mut self, name: &tree::Name, key: Option<&'a tree::Expr>) -> Option<Node> {
        if name.text.is_empty() {
            return Some(self.broken(name.span).node);
        }
        if key.is_none() && self.is_in_loop {
            let message = format!("`{}` is in a loop, so it needs a key", name.text);
            let diagnostic = Diagnostic::new(Code::MissingKey, self.at(name.span), message);
            let is_variable = |id: &&usize| self.declarations[**id].item.is_none();
            let variables =
                self.scopes.iter().rev().find_map(|scope| scope.names.values().filter(is_variable).min());
            let variable = variables.map(|id| &self.declarations[*id]);
            let is_key =
                |ty: &Type| matches!(relations::sort(ty), Some(relations::Sort::Text | relations::Sort::Int));
            let diagnostic = diagnostic.help("add what tells the rounds apart, in brackets after the name");
            let diagnostic = match variable.map(|variable| (variable.name, &variable.meaning)) {
                Some((variable, Meaning::Value(ty))) if is_key(ty) => {
                    diagnostic.replace_with(format!("{}[{variable}]", name.text))
                }
                _ => diagnostic,
            };
            return Some(self.fail(name.span, diagnostic).node);
        }
        key.map(|key| self.key(key))
    }

    fn waive(&mut self, written: &'a tree::Waive) -> Statement {
        let target = self.reference(&written.target);
        let signature = self.block_signature("waive", waiver_properties);
        let mut when = None;
        let arguments =
            self.body_of(&written.body, Some(&signature), written.target.span, &mut |this, property| {
                let is_when = property.name.text == WHEN;
                if is_when {
                    // It cannot be null, which would leave it out and so waive the rule everywhere.
                    when = Some(this.check(&property.value, &Type::Bool).node);
                }
                is_when
            });
        target
            .map_or(Statement::Broken, |target| Statement::Waive(Box::new(Waive { target, when, arguments })))
    }

    pub(super) fn misplaced(&mut self, item: &Item, context: Context) {
        let top_level = "move it to the top level of the file";
        let (what, help) = match &item.kind {
            ItemKind::Field(field) if matches!(context, Context::Properties | Context::Configuration) => {
                let between = self.at(Span { start: field.name.span.end, end: field.ty.span.start });
                let message = format!("`{}` is set with `=`, not with `:`", field.name.text);
                let diagnostic = Diagnostic::new(Code::ForeignSyntax, between, message);
                return self.report(diagnostic.help("write `name = value`").replace_with(" = "));
            }
            ItemKind::Instance(tree::Instance { ty: tree::Path { alias: None, name }, .. })
                if is_keyword(&name.text) =>
            {
                let diagnostic =
                    Diagnostic::new(Code::ForeignSyntax, self.at(name.span), "keywords are in lower case");
                return self.report(diagnostic.help("write it so").replace_with(name.text.to_lowercase()));
            }
            ItemKind::Field(_) => {
                ("the declaration of a property", "it belongs directly in a `component` or `resource`")
            }
            ItemKind::Param(param) if param.policy => match context {
                Context::Component => {
                    ("a `policy param`", "declare it in the configuration, and pass it in as a property")
                }
                _ => ("a `policy param`", "it belongs directly in a `configuration`"),
            },
            ItemKind::Param(_) => match context {
                Context::Component | Context::Resource => {
                    ("a `param`", "declare a property, as in `name: string`")
                }
                _ => (
                    "a `param`",
                    "move it to the top level, or make it a `policy param`, which each assignment sets",
                ),
            },
            ItemKind::Import(_) => ("an import", top_level),
            ItemKind::Function(_) => ("a `fn`", top_level),
            ItemKind::TypeAlias(_) => ("a `type`", top_level),
            ItemKind::Configuration(_) => ("a `configuration`", top_level),
            ItemKind::Component(_) => ("a `component`", top_level),
            ItemKind::Resource(_) => ("a `resource`", top_level),
            ItemKind::Azure(_) => ("the `azure` block", top_level),
            ItemKind::Assignment(_) => ("an `assignment`", top_level),
            ItemKind::Instance(_) if context == Context::Resource => {
                ("an instance", "a type that contains instances is a `component`")
            }
            ItemKind::Instance(_) => ("an instance", "it belongs in a `configuration` or a `component`"),
            ItemKind::Waive(_) => ("a waiver", "it belongs in a `configuration` or a `component`"),
            ItemKind::Property(_) => match context {
                Context::Resource => (
                    "this setting",
                    "a `resource` sets only `timeout` and `user`, once each; declare a property with `name: type`",
                ),
                Context::Component => {
                    ("a setting", "declare a property with `name: type = default`, or a value with `let`")
                }
                _ => ("a setting", "name a value with `let name = …`"),
            },
            ItemKind::Script(_) => ("a script", "it belongs in a `resource` declaration"),
            ItemKind::If(_) => {
                ("an `if`", "write `name = condition ? value : null`; null leaves a property unmanaged")
            }
            ItemKind::For(_) => {
                ("a `for`", "write `name = [for item in items: …]`, or put the loop around the instance")
            }
            ItemKind::Let(_) | ItemKind::Error => return,
        };
        let place = match context {
            Context::File => "at the top level",
            Context::Deployment => "in a top-level `for` or `if`",
            Context::Configuration => "in a configuration",
            Context::Component => "in a component",
            Context::Instances => "in a `for` or `if`",
            Context::Resource => "in a `resource` declaration",
            Context::Properties => "among properties",
        };
        let first_line =
            self.source(item.span).split(['{', '\r', '\n']).next().unwrap_or_default().trim_end();
        let at = self.at(Span::new(item.span.start as usize, item.span.start as usize + first_line.len()));
        self.report(Diagnostic::new(Code::Misplaced, at, format!("{what} cannot stand {place}")).help(help));
    }
}
