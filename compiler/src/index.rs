//! What each name in the sources means, for the language server.

use crate::Location;

/// A position in [`Index::symbols`].
pub type SymbolId = usize;

#[derive(Debug, Clone, Default)]
pub struct Index {
    pub symbols: Vec<Symbol>,
    /// Every name that resolved, apart from those that declare something.
    pub uses: Vec<(Location, SymbolId)>,
    /// A file, block or comprehension, and the names that it declares.
    pub scopes: Vec<(Location, Vec<SymbolId>)>,
    /// The braces of an instance, block or record, and the symbol whose members are its properties.
    pub bodies: Vec<(Location, SymbolId)>,
    /// The built-in resource types, types and functions, `fact` and `secret`.
    pub globals: Vec<SymbolId>,
}

#[derive(Debug, Clone)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    /// Its type or signature, as source.
    pub detail: String,
    pub doc: Option<String>,
    /// Its name where it is declared; `None` for what is built in.
    pub definition: Option<Location>,
    pub required: bool,
    /// The values that it allows, as source, when its type lists them.
    pub values: Vec<String>,
    /// An import's declarations, a resource type's properties, a record's fields or a component instance's children.
    pub members: Vec<SymbolId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    Import,
    Param,
    /// Also a loop's variable.
    Let,
    Type,
    /// A built-in, a `resource`, a `component`, or a resource of a module.
    ResourceType,
    Configuration,
    Instance,
    Property,
    Function,
    /// `fact` and `secret`.
    Namespace,
}
