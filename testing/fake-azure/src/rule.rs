//! The conditions of a policy rule.

use serde_json::Value;

use crate::expression::Context;
use crate::state::{items, member, members, text};

/// Whether `resource` meets a condition.
pub fn holds(condition: &Value, resource: &Value, context: Context) -> Result<bool, String> {
    for (name, decisive) in [("allOf", false), ("anyOf", true)] {
        if let Some(parts) = member(condition, name).as_array() {
            for part in parts {
                if holds(part, resource, context)? == decisive {
                    return Ok(decisive);
                }
            }
            return Ok(!decisive);
        }
    }
    if let Some(inner) = condition.get("not") {
        return Ok(!holds(inner, resource, context)?);
    }
    let subject = match (condition.get("field"), condition.get("value")) {
        (Some(name), None) => field(resource, text(&context.resolve(name)?))?,
        (None, Some(value)) => context.resolve(value)?,
        _ => return Err(format!("the fake does not know the condition {condition}")),
    };
    let (operator, operand) = members(condition)
        .find(|(key, _)| !matches!(key.as_str(), "field" | "value"))
        .ok_or_else(|| format!("there is no operator in {condition}"))?;
    let (operator, operand) = (operator.to_lowercase(), context.resolve(operand)?);
    let positive = operator.strip_prefix("not").unwrap_or(&operator);
    let (actual, wanted) = (folded(&subject), folded(&operand));
    let met = match positive {
        "exists" => (wanted == "true") != subject.is_null(),
        "equals" => actual == wanted,
        "in" => items(&operand).iter().any(|item| folded(item) == actual),
        "contains" => actual.contains(&wanted),
        "containskey" => !member(&subject, &wanted).is_null(),
        "like" => match wanted.split_once('*') {
            Some((_, end)) if end.contains('*') => {
                return Err(format!("{operand} has more than one wildcard"));
            }
            Some((start, end)) => actual.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => actual == wanted,
        },
        _ => return Err(format!("the fake does not know the operator {operator}")),
    };
    Ok(met == (positive == operator))
}

fn folded(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(string) => string.to_lowercase(),
        other => other.to_string(),
    }
}

/// The value of a field or an alias; null where the resource has none.
pub fn field(resource: &Value, name: &str) -> Result<Value, String> {
    let lower = name.to_lowercase();
    if let Some(tag) = lower.strip_prefix("tags[").and_then(|rest| rest.strip_suffix(']')) {
        let quoted = tag.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        return Ok(member(&resource["tags"], &quoted.unwrap_or(tag).replace("''", "'")).clone());
    }
    let path = match lower.rsplit_once('/') {
        None => lower.clone(),
        Some((owner, _)) if !folded(&resource["type"]).starts_with(owner) => return Ok(Value::Null),
        Some((_, alias)) => format!("properties.{}", alias_path(&folded(&resource["type"]), alias)),
    };
    Ok(path.split('.').fold(resource, member).clone())
}

/// Where an alias points below `properties`. Most are named after their path.
fn alias_path(kind: &str, alias: &str) -> String {
    let path = match (kind, alias.strip_prefix("image")) {
        ("microsoft.hybridcompute/machines", Some("offer")) => "osname".into(),
        ("microsoft.hybridcompute/machines", Some("sku")) => "osversion".into(),
        (_, Some(part)) => format!("storageprofile.imagereference.{part}"),
        _ if alias == "contenthash" => "guestconfiguration.contenthash".into(),
        _ => alias.to_owned(),
    };
    let in_profile = path.starts_with("storageprofile") || path.starts_with("osprofile");
    if kind.ends_with("scalesets") && in_profile { format!("virtualmachineprofile.{path}") } else { path }
}
