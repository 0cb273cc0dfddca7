//! From text to a tree: pest matches `grammar.pest`, and a [`Reader`] walks what it matched.

mod braces;
mod expressions;
mod habits;
mod items;
mod reader;
mod strings;
mod types;

use pest::Parser;

use crate::tree::{Argument, Block, Part, Span};
use crate::{ErrorKind, MAX_SOURCE_BYTES, Parsed, SyntaxError};
use reader::Reader;

#[derive(pest_derive::Parser)]
#[grammar = "grammar.pest"]
struct Grammar;

type Pair<'i> = pest::iterators::Pair<'i, Rule>;
type Pairs<'i> = pest::iterators::Pairs<'i, Rule>;

/// Parses a `.dsc` file.
pub fn parse(source: &str) -> Parsed<Block> {
    let mut parsed = read(source, source, Rule::file, Reader::block);
    if !parsed.errors.is_empty()
        && parsed.errors.iter().all(|error| error.kind != ErrorKind::Limit)
        && let Some(marked) = braces::mark_forgotten(source)
    {
        parsed = read(source, &marked, Rule::file, Reader::block);
    }
    parsed
}

/// Parses a template: text with `${…}`, in which `$${` stands for `${` and a backslash is only a backslash.
pub fn parse_template(source: &str) -> Parsed<Vec<Part>> {
    read(source, source, Rule::template, Reader::template)
}

/// Parses `name = value` lines. Comments start with `//` or `#`.
pub fn parse_parameter_file(source: &str) -> Parsed<Vec<Argument>> {
    read(source, source, Rule::parameters, Reader::parameters)
}

/// `marked` is `source` with the same offsets, and perhaps with marks for forgotten braces.
fn read<'i, T: Default>(
    source: &'i str,
    marked: &'i str,
    rule: Rule,
    build: fn(&mut Reader<'i>, Pair<'i>) -> T,
) -> Parsed<T> {
    match refusal(source).map_or_else(|| recognise(rule, marked), Err) {
        Ok(pair) => {
            let mut reader = Reader::new(source, rule);
            let tree = build(&mut reader, pair);
            reader.finish(tree)
        }
        Err(error) => Parsed { errors: vec![*error], ..Parsed::default() },
    }
}

fn recognise(rule: Rule, text: &str) -> Result<Pair<'_>, Box<SyntaxError>> {
    // The grammar accepts everything, so pest only gives up when it runs short of stack.
    Grammar::parse(rule, text)
        .ok()
        .and_then(|mut pairs| pairs.next())
        .ok_or_else(|| Box::new(reader::too_deep(Span::default())))
}

fn refusal(source: &str) -> Option<Box<SyntaxError>> {
    let error = if source.len() > MAX_SOURCE_BYTES {
        let message = format!("this file is larger than {} MiB", MAX_SOURCE_BYTES >> 20);
        SyntaxError::new(ErrorKind::Limit, Span::default(), message)
            .help("split it with `import`, and keep large content in files of its own: `file(\"…\")`")
    } else {
        let nul = source.find('\0')?;
        SyntaxError::new(ErrorKind::Unexpected, Span::new(nul, nul + 1), "this file contains a NUL character")
            .help("it is not text, or it is UTF-16 without a byte order mark: save it as UTF-8")
    };
    Some(Box::new(error))
}

fn span_of(pair: &Pair) -> Span {
    let span = pair.as_span();
    Span::new(span.start(), span.end())
}
