//! `Archive`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use dscc_model::{system_folders, text};

use crate::prelude::schema::*;

resource_type! {
    /// The files of a tar or zip archive, unpacked into a folder.
    pub struct Archive<'a> {
        /// The folder. It is made if it is missing, with those above it.
        into: &'a str = key(Type::Path),
        /// Tells apart archives that go into the same folder. Keep it the same from one version to the next.
        name: Option<&'a str> = optional(Type::String),
        state: State = common::state(),
        /// Where to download the archive from, when something has to be unpacked.
        url: Option<&'a str> = optional(Type::String),
        sha256: Option<&'a str> = common::sha256(),
        /// The archive itself, to carry it in the package: `file(…)`.
        content: Option<&'a [u8]> = optional(Type::Bytes),
        /// How many leading folders to take off each name, as tar's `--strip-components` does.
        strip: Option<i64> = optional(Type::Int(0, 100)),
        owner: Option<&'a str> = common::owner(),
        group: Option<&'a str> = common::group(),
        /// The archive's files and folders that may be changed once they are unpacked, such as `"conf/*.yml"`.
        keep: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// The most that it may unpack to, in MiB. By default that is 100 times its own size, or 256 MiB if that is more.
        max_mib: Option<i64> = optional(Type::Int(1, 1 << 20)),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin { check, claims, is_sweeping: |_| true, ..Archive::declaration(&[Platform::Linux]) }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    if let Some(into) = properties.text(Archive::into).filter(|into| system_folders::is_vital(into)) {
        let problem = Problem::at(
            Archive::into,
            format!("{into} belongs to the system, so nothing is unpacked into it"),
        );
        problems.push(problem.with_help("name a folder of its own, such as one in /opt"));
    }
    common::check_not_blank(properties, &[Archive::name], problems);
    common::check_exclusive(properties, &[Archive::url, Archive::content], problems);
    common::check_something_is_wanted(properties, &[Archive::url, Archive::content], problems);
    common::check_download(properties, Archive::url, problems);
    let is_relative = |it: &str| it.split('/').all(|name| !["", ".", ".."].contains(&name));
    common::check_each(
        properties,
        &[Archive::keep],
        is_relative,
        "give a path below `into`, with no `/` at either end",
        problems,
    );
    let unpacking = [
        Archive::url,
        Archive::content,
        Archive::strip,
        Archive::owner,
        Archive::group,
        Archive::keep,
        Archive::max_mib,
    ];
    common::check_unset_when_absent(properties, &unpacking, problems);
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let Some(into) = properties.text(Archive::into) else { return Vec::new() };
    let mut claims = Vec::new();
    if properties.text(Archive::state) == Some("present") {
        let (folder, is_folder) =
            (Object::path(into), |kind: &Value| matches!(kind.as_str(), Some("directory" | "link")));
        claims.push(folder.claim(Archive::into, KIND, Want::meets(is_folder)));
        if !system_folders::is_system_folder(into) {
            claims.extend(
                [Archive::owner, Archive::group].into_iter().filter_map(|it| folder.exact(properties, it)),
            );
        }
    }
    if properties.is_late(Archive::name) {
        return claims;
    }
    let name = properties.text(Archive::name).unwrap_or("with no `name`");
    let archive = Object::new("the archive", format!("{name} in {into}"));
    claims.extend(
        [Archive::state, Archive::content, Archive::strip]
            .into_iter()
            .filter_map(|it| archive.exact(properties, it)),
    );
    if let Some(digest) = properties.text(Archive::sha256) {
        let has_digest = |content: &Value| {
            content.as_bytes().is_some_and(|it| text::sha256(it).eq_ignore_ascii_case(digest))
        };
        claims.push(archive.claim(Archive::sha256, Archive::content, Want::meets(has_digest)));
        claims.push(archive.claim(Archive::sha256, Archive::sha256, Want::Is(digest.to_lowercase().into())));
    }
    claims
}
