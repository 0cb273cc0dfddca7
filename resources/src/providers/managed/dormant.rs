//! The items whose `if` may have stopped holding because they were applied, as in "only if it is missing".

use dscc_model::{BinaryOp, Expr, Function, LateScope, Resource, Source, Type, UnaryOp, Value, conventions};

/// The resource with those conditions met, and with only the late values that decide its paths. It is `None` if
/// there is no such condition. Any other condition is a filter, and what it leaves out may be purged, unless the
/// resource `holds_data`.
pub(super) fn awakened(resource: &Resource, holds_data: bool) -> Option<Resource> {
    let scopes = resource.scopes.iter().map(|scope| match scope {
        LateScope::If(_) if holds_data => LateScope::If(Value::Bool(true).into()),
        LateScope::If(condition) => LateScope::If(before_applying(condition, true)),
        LateScope::For { .. } => scope.clone(),
    });
    let scopes: Vec<_> = scopes.collect();
    if scopes == resource.scopes {
        return None;
    }
    let decides_path = |name: &str| {
        [conventions::STATE, "name", "user"].contains(&name)
            || resource.kind.property(name).is_some_and(|it| it.is_key || it.ty.holds(&Type::Path))
    };
    let properties =
        resource.properties.iter().filter(|(name, expr)| decides_path(name) && !expr.is_secret());
    let properties = properties.map(|(name, expr)| (name, expr.clone())).collect();
    Some(Resource { scopes, ..Resource::new(&resource.id, resource.kind.clone(), properties) })
}

/// Gives the answer `wanted` to each test for a missing file, and to each other test of an item's own file.
fn before_applying(condition: &Expr, wanted: bool) -> Expr {
    let reads_own_file = &mut |part: &Expr| matches!(part, Expr::Read(Source::File | Source::Glob, Some(path)) if path.as_value().is_none());
    match condition {
        Expr::Unary(UnaryOp::Not, inner) => Expr::Unary(UnaryOp::Not, before_applying(inner, !wanted).into()),
        Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), parts) => {
            Expr::Binary(*op, parts.each_ref().map(|part| before_applying(part, wanted)).into())
        }
        _ => match answer_if_missing(condition) {
            Some(answer) if answer == wanted => Value::Bool(wanted).into(),
            None if condition.any(reads_own_file) => Value::Bool(wanted).into(),
            _ => condition.clone(),
        },
    }
}

/// If a test only asks whether a file is there, in any spelling, this is its answer when the file is missing.
fn answer_if_missing(test: &Expr) -> Option<bool> {
    let answers = match test {
        Expr::Binary(op, parts) => match (parts[0].as_value(), parts[1].as_value()) {
            (None, Some(right)) => missing_and_present(&parts[0], right)?.map(|it| op.apply(&it, right).ok()),
            (Some(left), None) => missing_and_present(&parts[1], left)?.map(|it| op.apply(left, &it).ok()),
            _ => return None,
        },
        _ => missing_and_present(test, &Value::Bool(true))?.map(Some),
    };
    let [missing, present] = answers.map(|answer| answer?.as_bool());
    missing.filter(|_| missing != present)
}

/// What `expr` is without a file and with one, if comparing it with `other` tells no more than that.
fn missing_and_present(expr: &Expr, other: &Value) -> Option<[Value; 2]> {
    match (expr, other) {
        (Expr::Field(file, name), _) if matches!(**file, Expr::Read(Source::File, _)) => match other {
            Value::Bool(_) if name == "exists" => Some([false.into(), true.into()]),
            Value::Null => Some([Value::Null, true.into()]),
            _ => None,
        },
        (Expr::Read(Source::Glob, _), Value::List(paths)) if paths.is_empty() => {
            Some([other.clone(), Value::List([Value::Null].into())])
        }
        (Expr::Call(Function::Len, list), _) if matches!(list[..], [Expr::Read(Source::Glob, _)]) => {
            Some([Value::Int(0), Value::Int(1)])
        }
        _ => None,
    }
}
