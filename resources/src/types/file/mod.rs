//! `File`.

pub mod encoding;
#[cfg(providers)]
pub(crate) mod provider;

use dscc_model::text;

use crate::common::{check_not_vital, whole_path};
use crate::prelude::schema::*;

resource_type! {
    /// A whole file: its content, owner and mode, or its absence.
    pub struct File<'a> {
        /// The file. Missing folders above it are made.
        path: &'a str = key(Type::Path),
        state: State = common::state(),
        /// Its exact bytes. On Windows, text follows `encoding` and `line_ends`.
        content: Option<&'a [u8]> = optional(Type::Bytes).taking_secret(),
        /// How text is stored. Without this, an existing file keeps its encoding, and a new one is UTF-8.
        encoding: Option<&'a str> = optional(Type::one_of(&["utf-8", "utf-8-bom", "utf-16"])),
        /// How the lines of text end. Without this, a file that has CRLF keeps that, and any other gets the text as it
        /// is.
        line_ends: Option<&'a str> = optional(Type::one_of(&["crlf", "lf"])),
        /// Where to download the file from. It is downloaded only when its hash differs from `sha256`.
        url: Option<&'a str> = optional(Type::String),
        sha256: Option<&'a str> = common::sha256(),
        owner: Option<&'a str> = common::owner(),
        group: Option<&'a str> = common::group(),
        mode: Option<u32> = common::mode(),
        validate: Option<Vec<&'a str>> = common::validate(),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        check: |properties, problems| {
            check_not_vital(properties, problems);
            common::check_exclusive(properties, &[File::content, File::url], problems);
            common::check_download(properties, File::url, problems);
            common::check_validate(properties, problems);
            for name in [File::encoding, File::line_ends] {
                common::check_needs(properties, name, File::content, problems);
                if properties.has(name)
                    && properties.bytes(File::content).is_some_and(|it| encoding::as_text(it).is_none())
                {
                    problems.push(Problem::at(
                        name,
                        format!("`{name}` is only for text with no byte-order mark of its own"),
                    ));
                }
            }
            if properties.text(File::state) == Some("present") && !properties.has(File::url) {
                common::check_needs(properties, File::validate, File::content, problems);
            }
            let managed = [File::content, File::url, File::owner, File::group, File::mode, File::validate];
            common::check_unset_when_absent(properties, &managed, problems);
        },
        claims: |properties| {
            let mut claims = whole_path(
                properties,
                "file",
                &[File::content, File::encoding, File::line_ends, File::owner, File::group, File::mode],
            );
            if let (Some(path), Some(digest)) = (properties.text(File::path), properties.text(File::sha256)) {
                let has_digest = |bytes: &[u8]| text::sha256(bytes).eq_ignore_ascii_case(digest);
                let want = Want::meets(move |content| content.as_bytes().is_some_and(has_digest));
                claims.push(Object::path(path).claim(File::url, CONTENT, want));
                claims.push(Object::path(path).claim(
                    File::sha256,
                    "sha256",
                    Want::Is(digest.to_lowercase().into()),
                ));
            }
            claims
        },
        linux_only: &[File::owner, File::group, File::mode],
        windows_only: &[File::encoding, File::line_ends],
        ..File::declaration(&[Platform::Linux, Platform::Windows])
    }
}
