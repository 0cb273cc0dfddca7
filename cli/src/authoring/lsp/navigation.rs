//! Hover, go to definition, and references.

use dscc_compiler::{Location, Symbol, SymbolId, SymbolKind};
use dscc_dsl::tree::Span;
use gen_lsp_types as lsp;

use super::workspace::View;

/// The name under the cursor, where it is used or else where it is declared.
fn name_at(view: &View, offset: u32) -> Option<(Span, SymbolId)> {
    let index = view.index();
    let declarations =
        index.symbols.iter().enumerate().filter_map(|(id, symbol)| Some((symbol.definition?, id)));
    (index.uses.iter().copied().chain(declarations))
        .filter(|(location, _)| view.is_at(*location, offset))
        .min_by_key(|(location, _)| location.span.range().len())
        .map(|(location, id)| (location.span, id))
}

pub fn hover(view: &View, offset: u32) -> Option<lsp::Hover> {
    let (span, id) = name_at(view, offset)?;
    let symbol = view.symbol(id);
    let mut text = format!("```dscc\n{}\n```", signature(symbol));
    if symbol.required {
        text += "\n\nRequired.";
    }
    if let Some(doc) = &symbol.doc {
        text = format!("{text}\n\n{doc}");
    }
    Some(lsp::Hover { contents: markdown(text).into(), range: Some(view.text.range(span)) })
}

pub fn markdown(value: String) -> lsp::MarkupContent {
    lsp::MarkupContent { kind: lsp::MarkupKind::Markdown, value }
}

fn signature(Symbol { name, kind, detail, .. }: &Symbol) -> String {
    match kind {
        SymbolKind::Param => format!("param {name}: {detail}"),
        SymbolKind::Let => format!("let {name}: {detail}"),
        SymbolKind::Property => format!("{name}: {detail}"),
        SymbolKind::Instance | SymbolKind::ResourceType => format!("{detail} {name}"),
        SymbolKind::Import => format!("import {detail} as {name}"),
        SymbolKind::Configuration => format!("configuration {name}"),
        _ if detail.is_empty() => name.clone(),
        _ => detail.clone(),
    }
}

pub fn definition(view: &View, offset: u32) -> Option<lsp::Location> {
    let symbol = view.symbol(name_at(view, offset)?.1);
    // An import's own name leads on to the file that it imports.
    let imported = (symbol.kind == SymbolKind::Import && view.is_at(symbol.definition?, offset))
        .then(|| symbol.members.iter().find_map(|&member| view.symbol(member).definition))
        .flatten()
        .map(|member| Location { file: member.file, span: Span::default() });
    view.location(imported.or(symbol.definition)?)
}

pub fn references(view: &View, offset: u32, with_declaration: bool) -> Option<Vec<lsp::Location>> {
    let (_, id) = name_at(view, offset)?;
    let declaration = if with_declaration { view.symbol(id).definition } else { None };
    let uses = view.index().uses.iter().filter(|(_, used)| *used == id).map(|(location, _)| *location);
    Some(declaration.into_iter().chain(uses).filter_map(|location| view.location(location)).collect())
}
