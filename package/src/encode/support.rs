//! Refuses what the package's engine does not know. A pinned engine may be older than dscc.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use dscc_model::{Configuration, Expr, Kind, Problem, Removed, Resource, Site, Source, Type, Value};

use super::WriteError;
use crate::extras::Extras;
use crate::knowledge::KnownType;
use crate::{Knowledge, wire};

fn unknown(property: Option<&str>, what: impl std::fmt::Display) -> Problem {
    let problem =
        Problem::whole(format!("this package's engine is older than dscc, and does not know {what}"));
    let help = "run `dscc engine pin`, with `--platform windows` for that engine, to take the newer engine, which changes the hash of every package that holds it";
    Problem { property: property.map(str::to_owned), ..problem.with_help(help) }
}

impl Knowledge {
    pub(super) fn check(&self, configuration: &Configuration) -> Result<(), WriteError> {
        if configuration.removed == Removed::Revert && !self.features.contains("reverts") {
            let site = Site::Configuration { name: configuration.name.clone() };
            return Err(WriteError::refused(site, unknown(None, "`removed`")));
        }
        if let (Some(window), Some(any)) = (&configuration.window, configuration.resources.first()) {
            let carrier = Resource::new("", any.kind.clone(), Default::default());
            if let Some(problem) =
                self.expression_problem(&Resource { window: Some(window.clone()), ..carrier })
            {
                return Err(WriteError::refused(
                    Site::Configuration { name: configuration.name.clone() },
                    problem,
                ));
            }
        }
        for parameter in &configuration.parameters {
            if let Some(what) = self.unknown_in_type(&parameter.ty) {
                let site = Site::Parameter {
                    configuration: configuration.name.clone(),
                    name: parameter.name.clone(),
                };
                return Err(WriteError::refused(site, unknown(None, what)));
            }
        }
        // Whether the engine knows a type just as dscc does, so that no value of it needs a look.
        let mut is_same = HashMap::new();
        for resource in &configuration.resources {
            let kind = &resource.kind;
            let is_same = *is_same
                .entry((std::mem::discriminant(kind), kind.name()))
                .or_insert_with(|| self.knows_wholly(kind));
            let problem = if is_same { None } else { self.type_problem(resource) };
            if let Some(problem) = problem.or_else(|| self.expression_problem(resource)) {
                return Err(WriteError::at_resource(configuration, &resource.id, problem));
            }
        }
        Ok(())
    }

    /// The fields of an instance's JSON property are what a resource may have besides its own properties.
    pub(super) fn check_extras(&self, extras: &Extras) -> Result<(), Problem> {
        let fields = serde_json::to_value(extras).expect("extras have only string keys");
        match fields.as_object().into_iter().flatten().find(|(name, _)| !self.features.contains(*name)) {
            Some((name, _)) => Err(unknown(Some(name), format_args!("`{name}`"))),
            None => Ok(()),
        }
    }

    /// What the engine takes for the properties of a built-in type that a document leaves out.
    pub(super) fn defaults(&self, kind: &Kind) -> BTreeMap<String, wire::Value> {
        let mut defaults = BTreeMap::new();
        for (name, property) in self.known(kind).into_iter().flat_map(|known| &known.properties) {
            if let wire::Presence::Default(value) = &property.presence {
                defaults.insert(name.clone(), value.clone());
            }
        }
        defaults
    }

    /// Whether a document can do without this value. A property that is newer than the engine has a default
    /// which asks for what the engine always did.
    pub(super) fn leaves_out(&self, kind: &Kind, name: &str, value: &Value) -> bool {
        let Some(known) = self.known(kind) else { return false };
        match known.properties.get(name).map(|property| &property.presence) {
            Some(wire::Presence::Default(default)) => *default == value.into(),
            Some(_) => false,
            None => kind.property(name).and_then(|declared| declared.default_value()) == Some(value),
        }
    }

    fn known(&self, kind: &Kind) -> Option<&KnownType> {
        if let Kind::Builtin(builtin) = kind { self.types.get(builtin.name) } else { None }
    }

    fn knows_wholly(&self, kind: &Kind) -> bool {
        match kind {
            Kind::Builtin(builtin) => self.known(kind) == Some(&KnownType::of(builtin)),
            _ => self.unknown_in_declaration(kind).is_none(),
        }
    }

    /// The declarations of script types and imported ones travel in the package.
    fn unknown_in_declaration(&self, kind: &Kind) -> Option<String> {
        if let Kind::Script(script) = kind {
            if script.user.is_some() && !self.features.contains("script_user") {
                return Some("`user` in a `resource`".into());
            }
            for body in [&script.get, &script.test, &script.set].into_iter().flatten() {
                let language = wire::Interpreter::from(body.interpreter).word();
                if !self.features.contains(language) {
                    return Some(format!("`{language}` bodies"));
                }
            }
        }
        kind.properties().iter().find_map(|property| self.unknown_in_type(&property.ty))
    }

    fn type_problem(&self, resource: &Resource) -> Option<Problem> {
        let (kind, type_name) = (&resource.kind, resource.kind.name());
        if !matches!(kind, Kind::Builtin(_)) {
            return Some(unknown(None, self.unknown_in_declaration(kind)?));
        }
        let Some(known) = self.known(kind) else {
            return Some(unknown(None, format_args!("the type `{type_name}`")));
        };
        for (name, expr) in resource.properties.iter() {
            let what = match (known.properties.get(name), expr.as_value()) {
                (_, Some(value)) if self.leaves_out(kind, name, value) => continue,
                (None, _) => "the property",
                (Some(known), Some(value)) if Type::from(known.ty.clone()).conform(value).is_err() => {
                    "this value for"
                }
                (Some(known), None) if expr.is_secret() && !known.takes_secret => "how to keep a secret in",
                _ => continue,
            };
            return Some(unknown(Some(name), format_args!("{what} `{name}` of `{type_name}`")));
        }
        for (name, property) in &known.properties {
            if property.presence != wire::Presence::Optional && !resource.properties.has(name) {
                return Some(unknown(None, format_args!("a `{type_name}` without `{name}`")));
            }
        }
        let trigger = resource.triggers.iter().find(|it| !known.triggers.contains(&it.kind.into()))?;
        Some(unknown(None, format_args!("`{}` on `{type_name}`", trigger.kind.property())))
    }

    fn expression_problem(&self, resource: &Resource) -> Option<Problem> {
        let late = || resource.exprs().filter(|expr| expr.as_value().is_none());
        // An engine reads a field that its fact lacks as null, so such a field must not be named at all.
        let mut new_fields = BTreeSet::new();
        for expr in late() {
            expr.any(&mut |part| {
                if let Expr::Read(source, _) = part {
                    new_fields.extend(self.new_fields(*source));
                }
                false
            });
        }
        late().find_map(|expr| {
            let mut what = None;
            expr.any(&mut |part| {
                what = self.unknown_in_part(part, &new_fields);
                what.is_some()
            });
            let property = resource.properties.iter().find(|(_, other)| std::ptr::eq(*other, expr));
            Some(unknown(property.map(|(name, _)| name), what?))
        })
    }

    fn new_fields(&self, source: Source) -> Vec<String> {
        let fields = |ty: &Type| {
            let records = parts(ty)
                .into_iter()
                .filter_map(|it| if let Type::Record(it) = it { Some(it) } else { None });
            records.flat_map(|record| record.keys().cloned()).collect::<BTreeSet<_>>()
        };
        let known = self.facts.get(source.name()).map(|ty| fields(&ty.clone().into())).unwrap_or_default();
        fields(&source.result()).difference(&known).cloned().collect()
    }

    fn unknown_in_part(&self, part: &Expr, new_fields: &BTreeSet<String>) -> Option<String> {
        let feature = match part {
            Expr::Call(function, _) if !self.functions.contains(function.name()) => {
                return Some(format!("the function `{}`", function.name()));
            }
            Expr::Read(source, _) if !self.facts.contains_key(source.name()) => {
                return Some(format!("`{}`", source.name()));
            }
            Expr::Field(_, name) if new_fields.contains(name) => {
                return Some(format!("a fact's field `{name}`"));
            }
            Expr::Conform(ty, _) => return self.unknown_in_type(ty),
            Expr::Unary(operator, _) => wire::UnaryOp::from(*operator).word(),
            Expr::Binary(operator, _) => wire::BinaryOp::from(*operator).word(),
            Expr::Value(_) => "value",
            Expr::Parameter(_) => "parameter",
            Expr::Read(..) => "read",
            Expr::Variable(_) => "variable",
            Expr::List(_) => "list",
            Expr::Map(_) => "map",
            Expr::Text(_) => "text",
            Expr::If(_) => "if",
            Expr::Index(_) => "index",
            Expr::Field(..) => "field",
            Expr::For(..) => "for",
            Expr::Call(..) => "call",
        };
        (!self.features.contains(feature)).then(|| format!("`{feature}` in an expression"))
    }

    fn unknown_in_type(&self, ty: &Type) -> Option<String> {
        let feature = |ty: &Type| match ty {
            Type::String => "string",
            Type::Int(..) => "int",
            Type::Float => "float",
            Type::Bool => "bool",
            Type::Bytes => "bytes",
            Type::Mode => "mode",
            Type::Path => "path",
            Type::Regex => "regex",
            Type::Duration => "duration",
            Type::Literal(_) => "literal",
            Type::Union(_) => "union",
            Type::Optional(_) => "optional",
            Type::List(_) => "list",
            Type::Set(_) => "set",
            Type::Map(_) => "map",
            Type::Record(_) => "record",
        };
        let part = parts(ty).into_iter().find(|part| !self.features.contains(feature(part)))?;
        Some(format!("the type `{part}`"))
    }
}

/// A type, and all the types inside it.
fn parts(ty: &Type) -> Vec<&Type> {
    let inner: Vec<&Type> = match ty {
        Type::Optional(inner) | Type::List(inner) | Type::Set(inner) | Type::Map(inner) => vec![inner],
        Type::Union(members) => members.iter().collect(),
        Type::Record(fields) => fields.values().collect(),
        _ => Vec::new(),
    };
    std::iter::once(ty).chain(inner.into_iter().flat_map(parts)).collect()
}
