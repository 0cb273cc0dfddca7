//! The part of the Kusto language that works on one row at a time, with rows always in the order of their ids.

use serde_json::Value;

use crate::state::items;

pub struct Query {
    pub table: String,
    steps: Vec<Step>,
    pub limit: Option<usize>,
    /// Without an order, pages may overlap or miss rows.
    pub is_ordered: bool,
}

enum Step {
    Where(Expr),
    Extend(Vec<(String, Expr)>),
    Project(Vec<(String, Expr)>),
}

enum Expr {
    Literal(Value),
    Path(Vec<String>),
    /// Operators are calls too.
    Call(String, Vec<Expr>),
}

const FUNCTIONS: [&str; 10] = [
    "not",
    "tostring",
    "tolower",
    "toupper",
    "coalesce",
    "isempty",
    "isnotempty",
    "isnull",
    "isnotnull",
    "iff",
];
const COMPARISONS: [&str; 14] = [
    "==",
    "!=",
    "=~",
    "!~",
    "in",
    "!in",
    "in~",
    "!in~",
    "startswith",
    "!startswith",
    "endswith",
    "!endswith",
    "contains",
    "!contains",
];

impl Query {
    pub fn parse(source: &str) -> Result<Self, String> {
        let mut parser = Parser { rest: source };
        let table = parser.token().to_lowercase();
        let mut query = Self { table, steps: Vec::new(), limit: None, is_ordered: false };
        while parser.eat("|") {
            match parser.token() {
                "where" => query.steps.push(Step::Where(parser.chain("or")?)),
                "extend" => query.steps.push(Step::Extend(parser.columns()?)),
                "project" => query.steps.push(Step::Project(parser.columns()?)),
                "take" | "limit" => {
                    query.limit = Some(parser.token().parse().map_err(|_| "expected a number")?)
                }
                "order" | "sort" => {
                    ["by", "id", "asc"].into_iter().try_for_each(|word| parser.expect(word))?;
                    query.is_ordered = true;
                }
                other => return Err(format!("the fake does not know the operator `{other}`")),
            }
        }
        parser.expect("").map(|()| query)
    }

    /// The row that `row` becomes, unless it is filtered out.
    pub fn run(&self, mut row: Value) -> Option<Value> {
        for step in &self.steps {
            match step {
                Step::Where(condition) if condition.value(&row) != true => return None,
                Step::Where(_) => {}
                Step::Extend(columns) => columns.iter().for_each(|(name, expr)| row[name] = expr.value(&row)),
                Step::Project(columns) => {
                    row = columns.iter().map(|(name, expr)| (name.clone(), expr.value(&row))).collect();
                }
            }
        }
        Some(row)
    }
}

impl Expr {
    fn value(&self, row: &Value) -> Value {
        match self {
            Self::Literal(value) => value.clone(),
            Self::Path(path) => {
                let step = |value, name: &String| match (value, name.parse::<usize>()) {
                    (&Value::Array(_), Ok(index)) => items(value).get(index).unwrap_or(&Value::Null),
                    _ => &value[name],
                };
                path.iter().fold(row, step).clone()
            }
            Self::Call(name, arguments) => call(name, arguments.iter().map(|one| one.value(row)).collect()),
        }
    }
}

fn string(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(string) => string.clone(),
        other => other.to_string(),
    }
}

fn call(name: &str, arguments: Vec<Value>) -> Value {
    let first = string(&arguments[0]);
    let lower = first.to_lowercase();
    let any = |test: &dyn Fn(&str) -> bool| arguments[1..].iter().any(|other| test(&string(other)));
    match name {
        "and" => arguments.iter().all(|value| *value == true).into(),
        "or" => arguments.iter().any(|value| *value == true).into(),
        "not" => (arguments[0] != true).into(),
        "tostring" => first.into(),
        "tolower" => lower.into(),
        "toupper" => first.to_uppercase().into(),
        "isempty" | "isnotempty" => (first.is_empty() == (name == "isempty")).into(),
        "isnull" | "isnotnull" => (arguments[0].is_null() == (name == "isnull")).into(),
        "coalesce" => arguments.into_iter().find(|value| !string(value).is_empty()).unwrap_or_default(),
        "iff" => arguments.get(if arguments[0] == true { 1 } else { 2 }).cloned().unwrap_or_default(),
        comparison => {
            let met = match comparison.trim_start_matches('!') {
                "==" | "=" | "in" => any(&|other| other == first),
                "=~" | "~" | "in~" => any(&|other| other.to_lowercase() == lower),
                "startswith" => any(&|other| lower.starts_with(&other.to_lowercase())),
                "endswith" => any(&|other| lower.ends_with(&other.to_lowercase())),
                _ => any(&|other| lower.contains(&other.to_lowercase())),
            };
            (met != comparison.starts_with('!')).into()
        }
    }
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// A word, an operator or one mark; empty at the end.
    fn token(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let length = if ["==", "!=", "=~", "!~"].iter().any(|operator| rest.starts_with(operator)) {
            2
        } else {
            let word =
                rest.find(|c: char| !(c.is_ascii_alphanumeric() || "_!~".contains(c))).unwrap_or(rest.len());
            word.max(rest.chars().next().map_or(0, char::len_utf8))
        };
        let (token, after) = rest.split_at(length);
        self.rest = after;
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.token() == token;
        if found {
            *self = ahead;
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(format!("expected `{token}` at `{}`", self.rest.trim())) }
    }

    fn columns(&mut self) -> Result<Vec<(String, Expr)>, String> {
        let mut columns = Vec::new();
        while columns.is_empty() || self.eat(",") {
            let name = self.token().to_owned();
            let expr = if self.eat("=") { self.chain("or")? } else { Expr::Path(vec![name.clone()]) };
            columns.push((name, expr));
        }
        Ok(columns)
    }

    fn chain(&mut self, operator: &str) -> Result<Expr, String> {
        let mut parts = Vec::new();
        while parts.is_empty() || self.eat(operator) {
            parts.push(if operator == "or" { self.chain("and")? } else { self.comparison()? });
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expr::Call(operator.into(), parts) })
    }

    fn comparison(&mut self) -> Result<Expr, String> {
        let left = self.term()?;
        let Some(operator) = COMPARISONS.into_iter().find(|operator| self.eat(operator)) else {
            return Ok(left);
        };
        let mut arguments = vec![left];
        if operator.trim_matches(['!', '~']) == "in" {
            arguments.extend(self.arguments()?);
        } else {
            arguments.push(self.term()?);
        }
        Ok(Expr::Call(operator.into(), arguments))
    }

    fn arguments(&mut self) -> Result<Vec<Expr>, String> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while arguments.is_empty() || self.eat(",") {
            arguments.push(self.chain("or")?);
        }
        self.expect(")").map(|()| arguments)
    }

    fn term(&mut self) -> Result<Expr, String> {
        match self.token() {
            quote @ ("'" | "\"") => Ok(Expr::Literal(self.string(quote)?.into())),
            "(" => self.chain("or").and_then(|inner| self.expect(")").map(|()| inner)),
            name if FUNCTIONS.contains(&name) => Ok(Expr::Call(name.into(), self.arguments()?)),
            name => match serde_json::from_str(name) {
                Ok(literal) => Ok(Expr::Literal(literal)),
                Err(_) => self.path(name),
            },
        }
    }

    fn path(&mut self, first: &str) -> Result<Expr, String> {
        let mut path = vec![first.to_owned()];
        loop {
            if self.eat(".") {
                path.push(self.token().into());
            } else if self.eat("[") {
                path.push(match self.token() {
                    quote @ ("'" | "\"") => self.string(quote)?,
                    index => index.into(),
                });
                self.expect("]")?;
            } else if self.eat("(") {
                return Err(format!("the fake does not know the function `{first}`"));
            } else {
                return Ok(Expr::Path(path));
            }
        }
    }

    fn string(&mut self, quote: &str) -> Result<String, String> {
        let mut string = String::new();
        let mut characters = self.rest.chars();
        loop {
            match characters.next().ok_or("a string does not end")? {
                '\\' => string.extend(characters.next()),
                end if quote.starts_with(end) => break,
                other => string.push(other),
            }
        }
        self.rest = characters.as_str();
        Ok(string)
    }
}
