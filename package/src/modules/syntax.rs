//! What a PowerShell manifest or script declares, read without running it.

use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::Pair;

use crate::LineColumn;

#[derive(pest_derive::Parser)]
#[grammar = "modules/powershell.pest"]
struct Grammar;

/// How deep a manifest's tables and lists are followed.
const MAX_DEPTH: usize = 32;

/// A literal of a manifest or an attribute. Numbers are kept as text.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Data {
    Null,
    Bool(bool),
    Text(String),
    List(Vec<Data>),
    Table(Vec<(String, Data)>),
    /// Only PowerShell could tell its value.
    Computed,
}

impl Data {
    pub fn get(&self, key: &str) -> Option<&Data> {
        let Data::Table(entries) = self else { return None };
        entries.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A lone value is a list of one, as in PowerShell.
    pub fn items(&self) -> &[Data] {
        match self {
            Data::List(items) => items,
            Data::Null => &[],
            other => std::slice::from_ref(other),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Script {
    pub classes: Vec<Class>,
    pub enums: Vec<Enum>,
    /// The operands of `using module`.
    pub uses: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Class {
    pub name: String,
    pub parent: Option<String>,
    pub attributes: Vec<Attribute>,
    /// Without the static ones.
    pub properties: Vec<Property>,
    pub asks_for_restart: bool,
}

#[derive(Debug)]
pub(super) struct Enum {
    pub name: String,
    pub labels: Vec<String>,
}

#[derive(Debug, Default)]
pub(super) struct Property {
    pub name: String,
    pub type_name: Option<String>,
    pub attributes: Vec<Attribute>,
}

#[derive(Debug)]
pub(super) struct Attribute {
    /// Without its namespace and its `Attribute` ending.
    name: String,
    pub arguments: Vec<Data>,
    flags: Vec<(String, Data)>,
}

impl Attribute {
    pub fn find<'a>(attributes: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
        attributes.iter().find(|attribute| attribute.name.eq_ignore_ascii_case(name))
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|(name, value)| name.eq_ignore_ascii_case(flag) && *value != Data::Bool(false))
    }
}

pub(super) fn manifest(text: &str) -> Result<Data, LineColumn> {
    Ok(data(first(parse(Rule::manifest, text)?), 0))
}

pub(super) fn script(text: &str) -> Result<Script, LineColumn> {
    let mut script = Script::default();
    let mut attributes = Vec::new();
    for pair in parse(Rule::script, text)?.into_inner() {
        if pair.as_rule() == Rule::attribute {
            attributes.push(attribute(pair));
            continue;
        }
        let attributes = std::mem::take(&mut attributes);
        match pair.as_rule() {
            Rule::using => script.uses.push(text_of(&first(pair))),
            Rule::class => script.classes.push(class(pair, attributes)),
            Rule::enumeration => script.enums.push(Enum {
                name: first(pair.clone()).as_str().into(),
                labels: children(pair, Rule::label).map(|label| first(label).as_str().into()).collect(),
            }),
            _ => {}
        }
    }
    Ok(script)
}

fn parse(rule: Rule, text: &str) -> Result<Pair<'_, Rule>, LineColumn> {
    let mut pairs = Grammar::parse(rule, text).map_err(|error| {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        LineColumn::of(text, offset)
    })?;
    Ok(pairs.next().expect("a parse yields the rule that was asked for"))
}

fn first(pair: Pair<Rule>) -> Pair<Rule> {
    pair.into_inner().next().expect("the grammar gives this rule a child")
}

fn children(pair: Pair<Rule>, rule: Rule) -> impl Iterator<Item = Pair<Rule>> {
    pair.into_inner().filter(move |child| child.as_rule() == rule)
}

fn class(pair: Pair<Rule>, attributes: Vec<Attribute>) -> Class {
    Class {
        name: first(pair.clone()).as_str().into(),
        parent: children(pair.clone(), Rule::type_name).next().map(|parent| parent.as_str().into()),
        attributes,
        asks_for_restart: super::asks_for_restart(pair.as_str()),
        properties: children(pair, Rule::member).filter_map(property).collect(),
    }
}

fn property(member: Pair<Rule>) -> Option<Property> {
    let mut property = Property::default();
    for part in member.into_inner() {
        match part.as_rule() {
            Rule::attribute => property.attributes.push(attribute(part)),
            Rule::r#type => property.type_name = Some(first(part).as_str().replace(' ', "")),
            Rule::property => property.name = first(part).as_str()[1..].into(),
            Rule::modifier if part.as_str().eq_ignore_ascii_case("hidden") => {}
            _ => return None,
        }
    }
    Some(property)
}

fn attribute(pair: Pair<Rule>) -> Attribute {
    let full_name = first(pair.clone()).as_str().to_ascii_lowercase();
    let name = full_name.rsplit('.').next().unwrap_or_default().trim_end_matches("attribute").into();
    let flag = |flag: Pair<Rule>| {
        let value = children(flag.clone(), Rule::item).next().map_or(Data::Bool(true), |item| data(item, 0));
        (first(flag).as_str().into(), value)
    };
    Attribute {
        name,
        arguments: children(pair.clone(), Rule::item).map(|item| data(item, 0)).collect(),
        flags: children(pair, Rule::flag).map(flag).collect(),
    }
}

fn data(pair: Pair<Rule>, depth: usize) -> Data {
    let parts = pair.clone().into_inner();
    match pair.as_rule() {
        _ if depth > MAX_DEPTH => Data::Computed,
        Rule::value | Rule::item if parts.len() == 1 => data(first(pair), depth),
        Rule::value => Data::List(parts.map(|item| data(item, depth + 1)).collect()),
        Rule::array => Data::List(parts.flat_map(|line| data(line, depth + 1).items().to_vec()).collect()),
        Rule::table => Data::Table(parts.filter_map(|entry| table_entry(entry, depth + 1)).collect()),
        Rule::variable => match pair.as_str().to_ascii_lowercase().as_str() {
            "$true" => Data::Bool(true),
            "$false" => Data::Bool(false),
            "$null" => Data::Null,
            _ => Data::Computed,
        },
        Rule::item | Rule::expression => Data::Computed,
        _ => Data::Text(text_of(&pair)),
    }
}

fn table_entry(entry: Pair<Rule>, depth: usize) -> Option<(String, Data)> {
    let mut parts = entry.into_inner();
    Some((text_of(&parts.next()?), data(parts.next()?, depth)))
}

/// Variables in a double-quoted string stay as they are written.
fn text_of(pair: &Pair<Rule>) -> String {
    let source = pair.as_str();
    match pair.as_rule() {
        Rule::raw_text => source.replace("''", "'"),
        Rule::raw_here | Rule::live_here => source.split_once('\n').map_or("", |(_, body)| body).into(),
        Rule::live_text => {
            let mut text = String::new();
            let mut characters = source.chars();
            while let Some(character) = characters.next() {
                text.extend(match character {
                    '"' => characters.next(),
                    '`' => characters.next().map(|escaped| match escaped {
                        'n' => '\n',
                        'r' => '\r',
                        't' => '\t',
                        other => other,
                    }),
                    other => Some(other),
                });
            }
            text
        }
        _ => source.into(),
    }
}
