//! The compiler's diagnostics and fixes, for the editor.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use dscc_compiler::{Diagnostic, Location, Severity};
use dscc_dsl::tree::Span;
use gen_lsp_types as lsp;

use super::workspace::{View, Workspace};

/// By URI: every open document, and any other file of their projects that has something wrong.
pub fn by_file(workspace: &mut Workspace) -> BTreeMap<String, Vec<lsp::Diagnostic>> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    let mut analyses = vec![];
    // Two projects can share a file.
    let mut seen = HashSet::new();
    for uri in workspace.open_uris() {
        by_file.entry(uri.0.clone()).or_default();
        let Some(view) = workspace.view(&uri) else { continue };
        if analyses.iter().any(|done| Rc::ptr_eq(done, &view.analysis)) {
            continue;
        }
        for (uri, found) in
            view.analysis.compilation.diagnostics.iter().filter_map(|found| translate(&view, found))
        {
            if seen.insert((uri.clone(), found.range, found.message.clone())) {
                by_file.entry(uri.0).or_default().push(found);
            }
        }
        analyses.push(view.analysis);
    }
    by_file
}

fn translate(view: &View, diagnostic: &Diagnostic) -> Option<(lsp::Uri, lsp::Diagnostic)> {
    let top = Location { file: view.file, span: Span::default() };
    let lsp::Location { uri, range } = view.location(diagnostic.location.unwrap_or(top))?;
    let lines = [Some(&diagnostic.message), diagnostic.label.as_ref(), diagnostic.help.as_ref()];
    let related = diagnostic.related.iter().filter_map(|label| {
        Some(lsp::DiagnosticRelatedInformation::new(view.location(label.location)?, label.message.clone()))
    });
    let translated = lsp::Diagnostic {
        range,
        severity: Some(match diagnostic.severity() {
            Severity::Error => lsp::DiagnosticSeverity::Error,
            Severity::Warning => lsp::DiagnosticSeverity::Warning,
        }),
        code: Some(lsp::Code::String(diagnostic.code.id().into())),
        code_description: None,
        source: Some("dscc".into()),
        message: dscc_model::text::join(lines.into_iter().flatten(), "\n").into(),
        tags: None,
        related_information: Some(related.collect()),
        data: None,
    };
    Some((uri, translated))
}

/// The fixes for what is wrong on the lines of `range`.
pub fn quick_fixes(view: &View, range: lsp::Range) -> Vec<lsp::CodeAction> {
    let quick_fix = |diagnostic: &Diagnostic| {
        let fix = diagnostic.fix.as_ref()?;
        let at = view.text.range(diagnostic.location.filter(|location| location.file == view.file)?.span);
        if at.end.line < range.start.line || at.start.line > range.end.line {
            return None;
        }
        let lsp::Location { uri, range } = view.location(fix.location)?;
        let shown = |text: &str| {
            dscc_model::text::shorten(text.trim().lines().next().unwrap_or(" "), 40).into_owned()
        };
        let title = match (view.analysis.compilation.sources.text(fix.location), fix.replacement.as_str()) {
            ("", new) => format!("Insert `{}`", shown(new)),
            (old, "") => format!("Remove `{}`", shown(old)),
            (_, new) => format!("Change to `{}`", shown(new)),
        };
        let changes = HashMap::from([(uri, vec![lsp::TextEdit::new(range, fix.replacement.clone())])]);
        Some(lsp::CodeAction {
            title,
            kind: Some(lsp::CodeActionKind::QuickFix),
            diagnostics: Some(vec![translate(view, diagnostic)?.1]),
            is_preferred: Some(true),
            edit: Some(lsp::WorkspaceEdit { changes: Some(changes), ..Default::default() }),
            ..Default::default()
        })
    };
    view.analysis.compilation.diagnostics.iter().filter_map(quick_fix).collect()
}
