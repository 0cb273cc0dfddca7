mod formatting;
mod generate;
mod limits;
mod parsing;
mod recovery;

use dscc_dsl::tree::{Expr, ItemKind};

/// The value of `let x = SOURCE`, which must have no errors.
fn value(source: &str) -> Expr {
    let mut parsed = dscc_dsl::parse(&format!("let x = {source}"));
    assert_eq!(parsed.errors, [], "{source}");
    match parsed.tree.items.remove(0).kind {
        ItemKind::Let(binding) => binding.value,
        other => panic!("{other:?}"),
    }
}

/// A tree's debug form without its spans: equal for two texts that mean the same.
fn meaning(tree: &impl std::fmt::Debug) -> String {
    let text = format!("{tree:?}");
    let mut pieces = text.split("Span { start: ");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |all, piece| all + piece.split_once('}').map_or(piece, |(_, rest)| rest))
}

const EVERYTHING: &str = include_str!("everything.dsc");
