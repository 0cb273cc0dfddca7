//! The open documents, and the compilation that each belongs to.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use dscc_compiler::{
    Compilation, FileId, FolderEntry, Index, Loader, Location, Options, Purpose, Symbol, SymbolId,
};
use gen_lsp_types as lsp;
use url::Url;

use super::text::Text;
use crate::disk::Disk;

#[derive(Default)]
pub struct Workspace {
    documents: Documents,
    /// By entry file.
    analyses: BTreeMap<PathBuf, Rc<Analysis>>,
}

#[derive(Default)]
struct Documents(BTreeMap<PathBuf, Document>);

struct Document {
    uri: lsp::Uri,
    version: i32,
    text: Text,
}

/// Unsaved text hides what is on disk.
impl Loader for Documents {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(path).map_or_else(|| Disk.read(path), |document| Ok(document.text.source().into()))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        Disk.list(folder)
    }

    fn nature(&self, path: &Path) -> dscc_compiler::Nature {
        Disk.nature(path)
    }
}

pub struct Analysis {
    pub compilation: Compilation,
    index: Index,
    /// For files that are not open, by [`FileId`].
    texts: Vec<OnceCell<Text>>,
}

impl Analysis {
    fn new(entry: &Path, loader: &dyn Loader) -> Self {
        let options = Options { purpose: Purpose::Edit, ..Options::default() };
        let (mut compilation, _) = crate::checks::compile_without_building(entry, loader, &options);
        let texts = compilation.sources.iter().map(|_| OnceCell::new()).collect();
        Self { index: compilation.index.take().unwrap_or_default(), compilation, texts }
    }

    fn file(&self, path: &Path) -> Option<FileId> {
        self.compilation.sources.iter().find(|(_, source)| source.path == path).map(|(file, _)| file)
    }
}

/// One open document, within its compilation.
pub struct View<'a> {
    pub analysis: Rc<Analysis>,
    pub file: FileId,
    pub text: &'a Text,
    documents: &'a Documents,
}

impl Workspace {
    pub fn set(&mut self, uri: lsp::Uri, version: i32, text: String) {
        let path = path_of(&uri);
        if self.documents.0.contains_key(&path) {
            self.analyses.retain(|entry, analysis| *entry != path && analysis.file(&path).is_none());
        } else {
            self.forget_analyses();
        }
        self.documents.0.insert(path, Document { uri, version, text: Text::new(text) });
    }

    pub fn close(&mut self, uri: &lsp::Uri) {
        self.documents.0.remove(&path_of(uri));
        self.forget_analyses();
    }

    pub fn forget_analyses(&mut self) {
        self.analyses.clear();
    }

    pub fn version(&self, uri: &lsp::Uri) -> Option<i32> {
        self.documents.0.get(&path_of(uri)).map(|document| document.version)
    }

    pub fn open_uris(&self) -> Vec<lsp::Uri> {
        self.documents.0.values().map(|document| document.uri.clone()).collect()
    }

    /// A file is seen as part of the nearest `main.dsc` that imports it, or else on its own.
    pub fn view(&mut self, uri: &lsp::Uri) -> Option<View<'_>> {
        let Self { documents, analyses } = self;
        let path = path_of(uri);
        let text = &documents.0.get(&path)?.text;
        let projects = (path.ancestors().skip(1))
            .map(|folder| folder.join(crate::project::ENTRY))
            .filter(|entry| path.is_absolute() && (documents.0.contains_key(entry) || entry.is_file()));
        projects.chain([path.clone()]).find_map(|entry| {
            let analysis =
                analyses.entry(entry).or_insert_with_key(|entry| Rc::new(Analysis::new(entry, documents)));
            Some(View { file: analysis.file(&path)?, analysis: Rc::clone(analysis), text, documents })
        })
    }
}

/// A buffer that is no file gets a path that is no file either.
fn path_of(uri: &lsp::Uri) -> PathBuf {
    Url::parse(&uri.0).ok().and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| uri.0.clone().into())
}

impl View<'_> {
    pub fn index(&self) -> &Index {
        &self.analysis.index
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.index().symbols[id]
    }

    pub fn is_at(&self, location: Location, offset: u32) -> bool {
        location.file == self.file && location.span.touches(offset)
    }

    pub fn location(&self, Location { file, span }: Location) -> Option<lsp::Location> {
        let source = self.analysis.compilation.sources.get(file);
        Some(match self.documents.0.get(&source.path) {
            Some(open) => lsp::Location::new(open.uri.clone(), open.text.range(span)),
            None => {
                let text =
                    self.analysis.texts[file.0 as usize].get_or_init(|| Text::new(source.text.clone()));
                lsp::Location::new(Url::from_file_path(&source.path).ok()?.as_str().into(), text.range(span))
            }
        })
    }
}
