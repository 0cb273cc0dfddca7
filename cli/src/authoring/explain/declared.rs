//! The resource types that a source declares or imports, as the editor's index knows them.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use dscc_compiler::libraries::{self, LOCK, Lock, Locked, Origin, shipped};
use dscc_compiler::{
    Compilation, FileId, FolderEntry, Index, Loader, Location, Memory, Options, Purpose, Symbol, SymbolId,
    SymbolKind,
};
use dscc_dsl::tree::{Block, Item, ItemKind};

use crate::authoring::reference::Page;
use crate::disk::Disk;
use crate::output;

/// What a library is imported as, to look into it.
const ALIAS: &str = "library";

#[derive(Default)]
pub struct Declared {
    compilation: Compilation,
    index: Index,
    /// By the names that an instance would use, such as `ssh.Baseline`.
    types: BTreeMap<String, SymbolId>,
    imports: BTreeMap<String, SymbolId>,
}

impl Declared {
    /// There are none when the file does not exist.
    pub fn in_project(entry: &Path) -> Self {
        if entry.exists() { Self::compile(entry, &Disk, None) } else { Self::default() }
    }

    /// A library of the project that starts at `entry`, or else one that comes with dscc.
    pub fn in_library(name: &str, entry: &Path) -> Self {
        let folder = libraries::project_folder(entry, &Disk);
        let (entry, text) = (folder.join("dscc explain"), format!("import library \"{name}\" as {ALIAS}"));
        if Lock::read(&folder, &Disk).is_ok_and(|lock| lock.libraries.contains_key(name)) {
            return Self::compile(&entry.clone(), &WithEntry { entry, text }, Some(name));
        }
        let mut lock = Lock::default();
        for name in shipped::names() {
            let files = shipped::named(name).unwrap_or_default();
            lock.libraries.insert(name.into(), Locked::new(Origin::Shipped { name: name.into() }, &files));
        }
        let memory = Memory::default().with(&entry, text).with(folder.join(LOCK), lock.to_text());
        Self::compile(&entry, &memory, Some(name))
    }

    fn compile(entry: &Path, loader: &dyn Loader, library: Option<&str>) -> Self {
        let options = Options { purpose: Purpose::Edit, ..Options::default() };
        let mut compilation = dscc_compiler::compile(entry, loader, &options);
        let index = compilation.index.take().unwrap_or_default();
        let (mut types, mut imports) = (BTreeMap::new(), BTreeMap::new());
        let is_type = |id: &&SymbolId| index.symbols[**id].kind == SymbolKind::ResourceType;
        // The entry is the first file that is read, and its own scope is the first in it.
        let top_level = index.scopes.iter().find(|(at, _)| at.file == FileId(0));
        for id in top_level.into_iter().flat_map(|(_, names)| names) {
            let symbol = &index.symbols[*id];
            if is_type(&id) {
                types.insert(symbol.name.clone(), *id);
            } else if symbol.kind == SymbolKind::Import {
                let alias = library.unwrap_or(&symbol.name);
                for member in symbol.members.iter().filter(is_type) {
                    types.insert(format!("{alias}.{}", index.symbols[*member].name), *member);
                }
                if !symbol.members.is_empty() {
                    imports.insert(alias.into(), *id);
                }
            }
        }
        Self { compilation, index, types, imports }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.types.keys().map(String::as_str)
    }

    pub fn has_import(&self, alias: &str) -> bool {
        self.imports.contains_key(alias)
    }

    /// They may be why a type is not found.
    pub fn show_errors(&self) {
        if self.compilation.has_errors() {
            output::diagnostics(&self.compilation);
        }
    }

    /// What the only import says of itself.
    pub fn summary(&self) -> String {
        self.imports.keys().next().map(|alias| self.summary_of(alias)).unwrap_or_default()
    }

    pub fn summary_of(&self, alias: &str) -> String {
        let place = self.members(self.imports[alias]).find_map(|member| member.definition);
        place.map(|at| libraries::summary(&self.compilation.sources.get(at.file).text)).unwrap_or_default()
    }

    fn members(&self, id: SymbolId) -> impl Iterator<Item = &Symbol> {
        self.index.symbols[id].members.iter().map(|member| &self.index.symbols[*member])
    }

    /// The types whose names start with `prefix`.
    pub fn list(&self, prefix: &str, page: &mut Page) {
        let row = |(name, id): (&String, &SymbolId)| {
            [name.clone(), first_line(self.index.symbols[*id].doc.as_deref())]
        };
        page.table(
            ["Type", "Manages"],
            self.types.iter().filter(|(name, _)| name.starts_with(prefix)).map(row),
        );
    }

    pub fn explain(&self, name: &str, page: &mut Page) {
        let id = self.types[name];
        let symbol = &self.index.symbols[id];
        page.heading(1, name);
        page.prose(symbol.doc.as_deref().unwrap_or_default());
        let mut defaults = BTreeMap::new();
        if let Some(at) = symbol.definition {
            let source = self.compilation.sources.get(at.file);
            let line = source.position(at.span.start).line;
            page.prose(&format!("It is a `{}`, declared at {}:{line}.", symbol.detail, source.name()));
        }
        self.for_each_body(id, |body, file| defaults.extend(self.defaults(body, file)));

        page.heading(2, "Properties");
        let row = |property: &Symbol| {
            let default = match defaults.remove(&property.name) {
                Some(default) => format!("= {default}"),
                None if property.required => "(required)".into(),
                None => String::new(),
            };
            [
                property.name.clone(),
                property.detail.clone(),
                default,
                property.doc.clone().unwrap_or_default(),
            ]
        };
        page.table(["Property", "Type", "Default", "Meaning"], self.members(id).map(row));
        let mut children = Vec::new();
        self.for_each_body(id, |body, file| self.list_children(body, file, "", &[id], &mut children));
        if !children.is_empty() {
            page.heading(2, "Contains");
            page.table(["Id", "Title"], children);
        }
    }

    fn for_each_body(&self, id: SymbolId, mut visit: impl FnMut(&Block, FileId)) {
        let Some(at) = self.index.symbols[id].definition else { return };
        let file = dscc_dsl::parse(&self.compilation.sources.get(at.file).text).tree;
        let declarations = file.items.iter().filter(|item| item.span.touches(at.span.start));
        declarations.flat_map(Item::blocks).for_each(|body| visit(body, at.file));
    }

    /// The id by which a waiver names each instance at any depth, and its title or else its type. `around` has the
    /// components that hold this body, since a faulty one may hold itself.
    fn list_children(
        &self,
        body: &Block,
        file: FileId,
        prefix: &str,
        around: &[SymbolId],
        rows: &mut Vec<[String; 2]>,
    ) {
        for item in &body.items {
            let ItemKind::Instance(instance) = &item.kind else {
                item.blocks().for_each(|inner| self.list_children(inner, file, prefix, around, rows));
                continue;
            };
            let key = if instance.key.is_some() { "[…]" } else { "" };
            let id = format!("{prefix}{}{key}", instance.name.text);
            let title = first_line(item.doc.as_deref().or(Some(&instance.ty.name.text)));
            rows.push([id.clone(), title]);
            let place = Location { file, span: instance.ty.name.span };
            if let Some((_, ty)) =
                self.index.uses.iter().find(|(at, ty)| *at == place && !around.contains(ty))
            {
                let (prefix, around) = (format!("{id}."), [around, &[*ty]].concat());
                self.for_each_body(*ty, |body, file| self.list_children(body, file, &prefix, &around, rows));
            }
        }
    }

    /// Each property's default as it is written, on one line.
    fn defaults(&self, body: &Block, file: FileId) -> Vec<(String, String)> {
        let default = |item: &Item| {
            let ItemKind::Field(field) = &item.kind else { return None };
            let written =
                self.compilation.sources.text(Location { file, span: field.default.as_ref()?.span });
            Some((field.name.text.clone(), on_one_line(written)))
        };
        body.items.iter().filter_map(default).collect()
    }
}

fn on_one_line(source: &str) -> String {
    let mut joined = String::new();
    for line in source.lines().map(str::trim) {
        if line.starts_with(']') {
            joined.truncate(joined.trim_end_matches(',').len());
        } else if !joined.is_empty() && !joined.ends_with('[') {
            joined.push(' ');
        }
        joined += line;
    }
    joined
}

fn first_line(doc: Option<&str>) -> String {
    doc.unwrap_or_default().lines().next().unwrap_or_default().into()
}

/// The disk, and one source that is not on it.
struct WithEntry {
    entry: PathBuf,
    text: String,
}

impl Loader for WithEntry {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if path == self.entry { Ok(self.text.clone().into()) } else { Disk.read(path) }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        Disk.list(folder)
    }
}
