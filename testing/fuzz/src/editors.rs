//! The editors of configuration files: after one edit, a second run must find nothing to do.

use std::convert::Infallible;
use std::error::Error;

use dscc_compiler::{Memory, Options};
use dscc_model::edits::{JointEdit, Lines};
use dscc_model::{Properties, Resource};
use dscc_resources::types::block::edit::BlockEdit;
use dscc_resources::types::line::edit::LineEdit;
use dscc_resources::types::pam::{Rule, Wish};
use dscc_resources::types::replace::edit::Rewriter;
use dscc_resources::types::setting::owner::KnownFile;
use dscc_resources::types::setting::{Document, Format, SettingEdit, SettingError, join_edits};

thread_local! {
    static WISHES: Vec<Resource> = {
        let files = Memory::default().with("main.dsc", include_str!("wishes.dsc"));
        let compiled = crate::sources::compile(&files, &Options::default());
        let errors = compiled.render(false);
        compiled.project.expect(&errors).configurations.remove(0).resources
    };
}

pub fn alone(input: &[u8]) {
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

/// Edits of one file that are made together give the same bytes as they do one after another.
pub fn joined(input: &[u8]) {
    let Ok(before) = Lines::new(input.into()) else { return };
    WISHES.with(|wishes| {
        for run in wishes.chunk_by(|one, other| one.properties.text("path") == other.properties.text("path"))
        {
            let drifted: Vec<_> =
                run.iter().filter(|wish| matches!(edit(wish, &before), Ok(Some(_)))).collect();
            if drifted.len() < 2 {
                continue;
            }
            let joint = join(&drifted, &before);
            let in_turn = drifted[..joint.len()].iter().fold(input.to_vec(), |bytes, wish| {
                edit(wish, &Lines::new(bytes.clone()).unwrap()).unwrap().unwrap_or(bytes)
            });
            let [together, in_turn] = [joint.apply(&before), in_turn].map(|it| it.escape_ascii().to_string());
            assert!(joint.is_empty() || together == in_turn, "{}: `{together}`, not `{in_turn}`", run[0].id);
        }
    });
}

fn join(wishes: &[&Resource], lines: &Lines) -> JointEdit {
    let all: Vec<_> = wishes.iter().map(|wish| &wish.properties).collect();
    match wishes[0].kind.name() {
        "Line" => LineEdit::join(&all, lines),
        "Block" => BlockEdit::join(&all, lines),
        "Replace" => Rewriter::join(&all, lines),
        "Setting" => {
            let document = document(all[0], lines).unwrap();
            join_edits(&Vec::from_iter(all.iter().map(|it| setting(it, &document))), lines, &document)
        }
        _ => JointEdit::default(),
    }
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
        "Replace" => {
            let rewriter = Rewriter::of(properties).unwrap();
            let indices = rewriter.lines_to_change(lines);
            (!indices.is_empty()).then(|| rewriter.apply(lines, &indices)).transpose()?
        }
        "Setting" => {
            let document = document(properties, lines)?;
            let edit = setting(properties, &document);
            edit.is_needed().then(|| edit.apply(lines)).transpose()?
        }
        _ => {
            let rules = Rule::parse_all(lines).map_err(|bad| format!("{bad:?}"))?;
            Wish::of(properties).unwrap().apply(lines, &rules)?
        }
    })
}

fn document(properties: &Properties, lines: &Lines) -> Result<Document, SettingError> {
    match KnownFile::at(properties.text("path").unwrap()) {
        Some(KnownFile { owner, .. }) => {
            Document::parse_with(lines, owner.syntax.format, Some(&owner.syntax))
        }
        None => Document::parse(lines, properties.text("format").and_then(Format::named).unwrap()),
    }
}

fn setting<'a>(properties: &'a Properties, document: &'a Document) -> SettingEdit<'a> {
    let Ok(edit) = SettingEdit::new(properties, document, |_| Ok::<_, Infallible>(false));
    edit
}
