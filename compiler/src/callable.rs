//! Every function that a source can call, for the editor and the manual.

use dscc_model::Function;

/// A function that reads the project's files, and so runs only at build time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileFunction {
    Data,
    File,
    Template,
    Text,
    Tree,
}

const FILE_FUNCTIONS: [(FileFunction, &str, &str); 5] = [
    (
        FileFunction::Data,
        "data(path: string): T",
        "The value in a YAML, JSON, TOML or CSV file, read as the type that is expected where you call it.",
    ),
    (
        FileFunction::File,
        "file(path: string): bytes",
        "A file's exact bytes. The path is relative to the source file.",
    ),
    (
        FileFunction::Template,
        "template(path: string, variables: { … }): string",
        "A text file with its `${…}` filled in.",
    ),
    (
        FileFunction::Text,
        "text(path: string): string",
        "A file's text, with `\\n` for each line end however it was saved.",
    ),
    (
        FileFunction::Tree,
        "tree(path: string): map<bytes>",
        "Every file below a folder, by its relative path. `.git` and the output of `dscc build` are left out, and a link is an error.",
    ),
];

impl FileFunction {
    /// The function of this name, with its signature as people read it.
    pub fn named(name: &str) -> Option<(Self, &'static str)> {
        FILE_FUNCTIONS
            .into_iter()
            .find(|(_, usage, _)| name_in(usage) == name)
            .map(|(it, usage, _)| (it, usage))
    }
}

pub struct Described {
    pub name: &'static str,
    /// Each signature as people read it.
    pub usages: Vec<String>,
    pub doc: &'static str,
}

pub fn functions() -> impl Iterator<Item = Described> {
    let pure = Function::ALL.iter().map(|it| Described {
        name: it.name(),
        usages: it.usages().collect(),
        doc: it.doc(),
    });
    pure.chain(FILE_FUNCTIONS.map(|(_, usage, doc)| Described {
        name: name_in(usage),
        usages: vec![usage.into()],
        doc,
    }))
}

pub fn name_in(usage: &str) -> &str {
    usage.split('(').next().unwrap_or_default()
}
