//! The template expressions that policy rules and their deployments hold.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::rule;
use crate::state::{member, text};

/// What an expression can refer to.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// Values by name.
    pub parameters: &'a Value,
    pub assignment_id: &'a str,
    pub machine: &'a Value,
}

impl Context<'_> {
    /// Replaces every expression in a value by its result.
    pub fn resolve(&self, value: &Value) -> Result<Value, String> {
        match value {
            Value::String(source) if source.starts_with('[') && source.ends_with(']') => {
                if source.starts_with("[[") {
                    return Ok(source[1..].into());
                }
                let mut rest = &source[1..source.len() - 1];
                let result = self.term(&mut rest).map_err(|why| format!("{why} in {source}"))?;
                if rest.trim().is_empty() { Ok(result) } else { Err(format!("stray `{rest}` in {source}")) }
            }
            Value::Array(items) => items.iter().map(|item| self.resolve(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(name, value)| Ok((name.clone(), self.resolve(value)?))).collect()
            }
            _ => Ok(value.clone()),
        }
    }

    fn term(&self, rest: &mut &str) -> Result<Value, String> {
        if let Some(string) = string(rest)? {
            return Ok(string.into());
        }
        let name = word(rest);
        if let Ok(number) = name.parse::<i64>() {
            return Ok(number.into());
        }
        if !eat(rest, '(') {
            return Err(format!("expected a call at `{name}`"));
        }
        let mut arguments = Vec::new();
        while !eat(rest, ')') {
            if !arguments.is_empty() && !eat(rest, ',') {
                return Err("expected a comma".into());
            }
            arguments.push(self.term(rest)?);
        }
        let mut result = self.call(&name.to_lowercase(), &arguments)?;
        while eat(rest, '.') {
            result = member(&result, word(rest)).clone();
        }
        Ok(result)
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Result<Value, String> {
        let joined = |separator| arguments.iter().map(text).collect::<Vec<_>>().join(separator);
        Ok(match (name, arguments) {
            ("parameters", [name]) => match member(self.parameters, text(name)) {
                Value::Null => return Err(format!("the parameter {name} has no value")),
                value => value.clone(),
            },
            ("field", [name]) => rule::field(self.machine, text(name))?,
            ("policy", []) => json!({ "assignmentId": self.assignment_id, "definitionReferenceId": "" }),
            ("concat", _) => joined("").into(),
            ("uniquestring", _) => unique_string(&joined("-")).into(),
            ("base64", [value]) => STANDARD.encode(text(value)).into(),
            ("base64tostring", [value]) => {
                String::from_utf8_lossy(&STANDARD.decode(text(value)).map_err(|error| error.to_string())?)
                    .into()
            }
            ("tolower", [value]) => text(value).to_lowercase().into(),
            ("toupper", [value]) => text(value).to_uppercase().into(),
            ("string", [value]) => value.as_str().map_or_else(|| value.to_string(), String::from).into(),
            ("length", [value]) => value.as_array().map_or(text(value).chars().count(), Vec::len).into(),
            ("equals", [left, right]) => (left == right).into(),
            ("not", [value]) => (*value == false).into(),
            ("and", _) => arguments.iter().all(|value| *value == true).into(),
            ("or", _) => arguments.iter().any(|value| *value == true).into(),
            ("true", []) => true.into(),
            ("false", []) => false.into(),
            ("if", [condition, yes, no]) => if *condition == true { yes } else { no }.clone(),
            _ => return Err(format!("the fake does not know {name}() with {} arguments", arguments.len())),
        })
    }
}

/// Resource Manager's 64-bit Murmur hash, which has two 32-bit lanes, in base 32.
fn unique_string(input: &str) -> String {
    const FACTORS: [u32; 2] = [0x239b_961b, 0xab0e_9789];
    const LANES: [(u32, u32, u32); 2] = [(15, 19, 0x561c_cd1b), (17, 13, 0x0bca_a747)];
    let mut hash = [0u32; 2];
    for block in input.as_bytes().chunks(8) {
        for (lane, bytes) in block.chunks(4).enumerate() {
            let (scramble, rotation, offset) = LANES[lane];
            let word = bytes.iter().rfold(0, |word, byte| word << 8 | u32::from(*byte));
            hash[lane] ^=
                FACTORS[lane].wrapping_mul(word).rotate_left(scramble).wrapping_mul(FACTORS[1 - lane]);
            if block.len() == 8 {
                let mixed = hash[lane].rotate_left(rotation).wrapping_add(hash[1 - lane]);
                hash[lane] = mixed.wrapping_mul(5).wrapping_add(offset);
            }
        }
    }
    let cross = |[low, high]: [u32; 2]| [low.wrapping_add(high), low.wrapping_add(high).wrapping_add(high)];
    let avalanche = |lane: u32| {
        let lane = (lane ^ lane >> 16).wrapping_mul(0x85eb_ca6b);
        let lane = (lane ^ lane >> 13).wrapping_mul(0xc2b2_ae35);
        lane ^ lane >> 16
    };
    let [low, high] = cross(cross(hash.map(|lane| lane ^ input.len() as u32)).map(avalanche));
    let bits = u64::from(high) << 32 | u64::from(low);
    (0..13)
        .map(|digit| char::from(b"abcdefghijklmnopqrstuvwxyz234567"[(bits << (5 * digit) >> 59) as usize]))
        .collect()
}

fn eat(rest: &mut &str, mark: char) -> bool {
    rest.trim_start().strip_prefix(mark).map(|after| *rest = after).is_some()
}

fn word<'a>(rest: &mut &'a str) -> &'a str {
    let start = rest.trim_start();
    let (word, after) = start.split_at(start.find(|c: char| !c.is_alphanumeric()).unwrap_or(start.len()));
    *rest = after;
    word
}

/// A quoted string, in which a quote is doubled.
fn string(rest: &mut &str) -> Result<Option<String>, String> {
    if !eat(rest, '\'') {
        return Ok(None);
    }
    let mut string = String::new();
    loop {
        let (part, after) = rest.split_once('\'').ok_or("a string does not end")?;
        string += part;
        *rest = after.strip_prefix('\'').unwrap_or(after);
        if !after.starts_with('\'') {
            return Ok(Some(string));
        }
        string.push('\'');
    }
}

#[test]
fn unique_string_gives_the_published_values() {
    assert_eq!(["test", "test-test2"].map(unique_string), ["rbgf3xv4ufgzg", "pivml2tg5alca"]);
}
