//! After an edit that is not refused, the key is found as it was wanted.

use dscc_model::Value;

use super::{Change, Node, Tree, edited, find, language};

pub fn edits(format: &str, input: &[u8]) {
    let format = Some(format);
    let read = |bytes: &[u8]| {
        let text = str::from_utf8(bytes).ok()?;
        Some(Tree { text: text.into(), has_mark: false, root: (language(format).read)(text).ok()? })
    };
    let Some(tree) = read(input) else { return };
    for keys in [&["a"][..], &["b", "c"]] {
        let Ok(node) = find(&tree.root, keys) else { continue };
        let mut changes = Vec::from_iter(node.map(|_| Change::Remove));
        if !matches!(node, Some(Node::Map(_))) {
            changes.extend([Value::from("x: #\"é"), Value::list(["y", "no"])].map(Change::Put));
        }
        if let Some(Node::List(items)) = node {
            changes.push(Change::Items((0..items.len()).map(|at| at % 2 == 1).collect(), vec!["z"]));
        }
        for change in changes {
            let Ok(once) = edited(format, &tree, keys, &change) else { continue };
            let after = read(&once).unwrap();
            let found = match find(&after.root, keys) {
                // A merge may now supply the key, which makes the resource unknown.
                Err(_) if matches!(change, Change::Remove) => continue,
                found => found.unwrap(),
            };
            match &change {
                Change::Remove => assert_eq!(found, None),
                Change::Put(value) => assert_eq!(found, Some(&Node::of(value))),
                Change::Items(..) => assert!(found.is_some_and(
                    |it| matches!(it, Node::List(items) if items.last() == Some(&Node::of(&"z".into())))
                )),
            }
        }
    }
}
