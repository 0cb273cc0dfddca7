//! `Block`.

pub mod edit;
#[cfg(providers)]
pub(crate) mod provider;

use dscc_model::edits::{Lines, is_marker};

use self::edit::BlockEdit;
use crate::common::placement::{check_placement, edited_file};
use crate::prelude::schema::*;

resource_type! {
    /// A marked run of lines in a text file.
    pub struct Block<'a> {
        /// The file.
        path: &'a str = key(Type::Path),
        state: State = common::state(),
        /// A name that tells this block from any others in the file.
        name: &'a str = key(Type::String),
        /// The lines between the markers.
        content: Option<&'a str> = optional(Type::String).taking_secret(),
        /// What starts a comment in this file.
        comment: &'a str = optional(Type::String).with_default("#"),
        insert_after: Option<&'a str> = common::insert_after(),
        insert_before: Option<&'a str> = common::insert_before(),
        validate: Option<Vec<&'a str>> = common::validate(),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check: |properties, problems| {
            check_placement(properties, problems);
            common::check_single_line(properties, &[Block::name, Block::comment], problems);
            common::check_required_when_present(properties, Block::content, problems);
            common::check_unset_when_absent(properties, &[Block::content], problems);
            common::check_not_blank(properties, &[Block::name], problems);
            let is_unfit = |line: &str| line.contains(['\0', '\r']) || is_marker(line);
            if properties.text(Block::content).unwrap_or_default().lines().any(is_unfit) {
                let message =
                    "a block cannot hold a NUL, a carriage return inside a line, or a block's marker";
                problems.push(Problem::at(Block::content, message));
            }
        },
        claims: block_claims,
        ..Block::declaration(&[Platform::Linux, Platform::Windows])
    }
}

fn block_claims(properties: &Properties) -> Vec<Claim<'_>> {
    let is_needed = |properties: &Properties, lines: &Lines| {
        BlockEdit::new(properties, lines).ok().is_none_or(|edit| edit.is_needed())
    };
    let deciding = [Block::content, Block::name, Block::comment];
    let Some((file, mut claims)) = edited_file(properties, &deciding, is_needed) else { return Vec::new() };
    let content = properties.text(Block::content);
    let aspect = format!("block `{}`", properties.text(Block::name).unwrap_or_default());
    let lines = content.map(|content| dscc_model::Value::list(content.lines()));
    claims.push(file.claim(
        if content.is_some() { Block::content } else { Block::state },
        aspect,
        Want::Is(lines.into()),
    ));
    let lines = content.unwrap_or_default().lines();
    claims.extend(lines.map(|line| file.claim(Block::content, LINES, Want::Includes(line.into()))));
    claims
}
