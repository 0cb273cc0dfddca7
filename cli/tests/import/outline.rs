//! What of a configuration must survive an import, which may change names and spellings.

use dscc_model::{Configuration, Expr, LateScope, Resource, text};

/// Each resource's type, properties and references by position.
pub fn instances(configuration: &Configuration) -> Vec<String> {
    let position = |id: &str| configuration.resources.iter().position(|other| other.id == id);
    let describe = |resource: &Resource| {
        let mut references: Vec<_> = resource.references().map(position).collect();
        references.sort();
        let (mut bound, mut scopes) = (Vec::new(), Vec::new());
        for scope in &resource.scopes {
            match scope {
                LateScope::If(condition) => scopes.push(format!("if {}", outline(condition, &bound))),
                LateScope::For { variable, items } => {
                    scopes.push(format!("for {}", outline(items, &bound)));
                    bound.push(&**variable);
                }
            }
        }
        let properties =
            resource.properties.iter().map(|(name, expr)| format!("{name} = {}", outline(expr, &bound)));
        format!(
            "{} {} {references:?} {scopes:?} {:?} {:?}",
            resource.kind.name(),
            text::join(properties, "; "),
            resource.waiver,
            resource.controls
        )
    };
    configuration.resources.iter().map(describe).collect()
}

/// Variables go by their place among the `bound` ones, and neighbouring pieces of text are one. Checks of types are
/// left out, since the compiler decides anew where it needs them.
fn outline(expr: &Expr, bound: &[&str]) -> String {
    let one = |expr: &Expr| outline(expr, bound);
    let all = |parts: &[Expr]| text::join(parts.iter().map(one), ", ");
    match expr {
        Expr::Value(_) | Expr::Parameter(_) => format!("{expr:?}"),
        Expr::Variable(name) => match bound.iter().rposition(|it| *it == name.as_str()) {
            Some(place) => format!("${place}"),
            None => name.clone(),
        },
        Expr::Conform(_, inner) => one(inner),
        Expr::Text(parts) => {
            let piece = |part: &Expr| {
                part.as_value().map_or_else(|| format!("${{{}}}", one(part)), |it| it.to_text())
            };
            format!("`{}`", text::join(parts.iter().map(piece), ""))
        }
        Expr::For(variable, parts) => {
            let ([items, filter, body], inner) = (&**parts, [bound, &[variable.as_str()]].concat());
            format!("For({}, {}, {})", one(items), outline(filter, &inner), outline(body, &inner))
        }
        Expr::Read(source, argument) => {
            format!("{source:?}({})", argument.as_deref().map(one).unwrap_or_default())
        }
        Expr::List(items) => format!("[{}]", all(items)),
        Expr::Map(entries) => {
            let entries = entries.iter().map(|(key, value)| format!("{}: {}", one(key), one(value)));
            format!("{{{}}}", text::join(entries, ", "))
        }
        Expr::Unary(op, inner) => format!("{op:?}({})", one(inner)),
        Expr::Binary(op, parts) => format!("{op:?}({})", all(&**parts)),
        Expr::If(parts) => format!("If({})", all(&**parts)),
        Expr::Index(parts) => format!("Index({})", all(&**parts)),
        Expr::Field(inner, name) => format!("{}.{name}", one(inner)),
        Expr::Call(function, arguments) => format!("{function:?}({})", all(arguments)),
    }
}
