//! JSON, with or without comments.

use dscc_model::Value;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};

use super::{Change, Node, Parsed};

fn parse(text: &str) -> Parsed<CstRootNode> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_trailing_commas: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text, &options).map_err(|cause| format!("it is not valid JSON: {cause}"))
}

pub(super) fn read(text: &str) -> Parsed<Node> {
    let root = parse(text)?;
    root.value().map_or(Ok(Node::Null), |value| node(&value))
}

fn node(value: &CstNode) -> Parsed<Node> {
    if let Some(object) = value.as_object() {
        return Node::map(object.properties().iter().map(|property| {
            let name = property.decoded_name().ok_or("it has a key that is not valid JSON")?;
            Ok((name, property.value().map_or(Ok(Node::Null), |value| node(&value))?))
        }));
    }
    if let Some(array) = value.as_array() {
        return array.elements().iter().map(node).collect::<Parsed<_>>().map(Node::List);
    }
    let text = value.to_string();
    Ok(match serde_json::from_str(&text) {
        Ok(serde_json::Value::Null) => Node::Null,
        Ok(json) if json.is_string() || json.is_i64() || json.is_boolean() => {
            Node::Scalar(Value::from_json(&json))
        }
        _ => Node::Other(text),
    })
}

fn input(value: &Value) -> CstInputValue {
    match (value.as_list(), value.as_bool(), value.as_int()) {
        (Some(items), ..) => CstInputValue::Array(items.iter().map(input).collect()),
        (_, Some(truth), _) => truth.into(),
        (.., Some(number)) => CstInputValue::Number(number.to_string()),
        _ => value.to_text().into(),
    }
}

pub(super) fn edit(text: &str, keys: &[&str], change: &Change) -> Parsed<String> {
    let root = parse(text)?;
    let (last, parents) = keys.split_last().ok_or("there is no key")?;
    let object =
        parents.iter().fold(root.object_value_or_set(), |object, key| object.object_value_or_set(key));
    match (change, object.get(last)) {
        (Change::Remove, Some(property)) => property.remove(),
        (Change::Remove, None) => {}
        (Change::Put(value), Some(property)) => property.set_value(input(value)),
        (Change::Put(value), None) => drop(object.append(last, input(value))),
        (Change::Items(kept, gained), _) => {
            let array = object.array_value_or_set(last);
            array
                .elements()
                .into_iter()
                .zip(kept)
                .filter(|(_, kept)| !**kept)
                .for_each(|(it, _)| it.remove());
            for item in gained {
                array.append((*item).into());
            }
        }
    }
    Ok(root.to_string())
}
