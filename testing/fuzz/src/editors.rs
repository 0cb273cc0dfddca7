//! The editors of configuration files: after one edit, a second run must find nothing to do.

use std::convert::Infallible;
use std::error::Error;

use dscc_compiler::{Memory, Options};
use dscc_model::Resource;
use dscc_model::edits::Lines;
use dscc_resources::types::block::edit::BlockEdit;
use dscc_resources::types::line::edit::LineEdit;
use dscc_resources::types::pam::{Rule, Wish};
use dscc_resources::types::setting::{Document, Format, SettingEdit};

thread_local! {
    static WISHES: Vec<Resource> = {
        let files = Memory::default().with("main.dsc", include_str!("wishes.dsc"));
        let compiled = crate::sources::compile(&files, &Options::default());
        let errors = compiled.render(false);
        compiled.project.expect(&errors).configurations.remove(0).resources
    };
}

pub fn all(input: &[u8]) {
    let Ok(before) = Lines::new(input.into()) else { return };
    WISHES.with(|wishes| {
        for wish in wishes {
            let Ok(Some(edited)) = edit(wish, &before) else { continue };
            let after = Lines::new(edited).unwrap();
            let again = edit(wish, &after).map(|again| again.map(|bytes| bytes.escape_ascii().to_string()));
            let (before, after) = (input.escape_ascii(), after.bytes().escape_ascii());
            assert!(matches!(again, Ok(None)), "{}: `{before}` became `{after}`, then {again:?}", wish.id);
        }
    });
}

/// `None` when there is nothing to do.
fn edit(
    Resource { kind, properties, .. }: &Resource,
    lines: &Lines,
) -> Result<Option<Vec<u8>>, Box<dyn Error>> {
    Ok(match kind.name() {
        "Line" => {
            let edit = LineEdit::new(properties, lines);
            edit.is_needed().then(|| edit.apply()).transpose()?
        }
        "Block" => {
            let edit = BlockEdit::new(properties, lines)?;
            edit.is_needed().then(|| edit.apply()).transpose()?
        }
        "Setting" => {
            let document =
                Document::parse(lines, properties.text("format").and_then(Format::named).unwrap())?;
            let Ok(edit) = SettingEdit::new(properties, &document, |_| Ok::<_, Infallible>(false));
            edit.is_needed().then(|| edit.apply(lines)).transpose()?
        }
        _ => {
            let rules = Rule::parse_all(lines).map_err(|bad| format!("{bad:?}"))?;
            Wish::of(properties).unwrap().apply(lines, &rules)?
        }
    })
}
