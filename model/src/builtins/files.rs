//! `File`, `Directory` and `Link`: whole things at a path.

use super::{Builtin, common};
use crate::claims::{CONTENT, Claim, KIND, Object, Want};
use crate::{Problem, Properties, Property, Type, scalars, system_folders, text};

pub(super) fn file() -> Builtin {
    Builtin {
        details: "New content replaces the old in one step, after `validate` has accepted it and the old content \
            has been backed up. Whatever is left out stays as it is, with ACLs and the SELinux label; a new file \
            has mode 0644. Without `mode`, a file that holds a secret is not left readable by everybody.\n\n\
            With `content` or `url`, a link at the path is drift and is replaced by a file. Without them a \
            link is followed, and a missing file is made empty. A folder at the path is never removed.",
        example: r#"File motd {
  path    = "/etc/motd"
  content = "Authorised use only.\n"
  owner   = "root"
  mode    = "0644"
}"#,
        properties: vec![
            Property::key("path", Type::Path, "The file. Missing folders above it are made."),
            common::state(),
            Property::optional("content", Type::Bytes, "Its exact bytes.").taking_secret(),
            Property::optional(
                "url",
                Type::String,
                "Where to download it from, when its SHA-256 is not `sha256`.",
            ),
            common::sha256(),
            common::owner(),
            common::group(),
            common::mode(),
            common::validate(),
        ],
        check: |properties, problems| {
            check_not_vital(properties, problems);
            common::check_exclusive(properties, &["content", "url"], problems);
            common::check_download(properties, "url", problems);
            common::check_validate(properties, problems);
            if properties.text("state") == Some("present") && !properties.has("url") {
                common::check_needs(properties, "validate", "content", problems);
            }
            let managed = ["content", "url", "owner", "group", "mode", "validate"];
            common::check_unset_when_absent(properties, &managed, problems);
        },
        claims: |properties| {
            let mut claims = whole_path(properties, "file", &["content", "owner", "group", "mode"]);
            if let (Some(path), Some(digest)) = (properties.text("path"), properties.text("sha256")) {
                let has_digest = |bytes: &[u8]| text::sha256(bytes).eq_ignore_ascii_case(digest);
                let want = Want::meets(move |content| content.as_bytes().is_some_and(has_digest));
                claims.push(Object::path(path).claim("url", CONTENT, want));
                claims.push(Object::path(path).claim(
                    "sha256",
                    "sha256",
                    Want::Is(digest.to_lowercase().into()),
                ));
            }
            claims
        },
        ..Builtin::new("File", "A whole file: its content, owner and mode, or its absence.")
    }
}

pub(super) fn directory() -> Builtin {
    Builtin {
        details: "By default a new folder has mode 0755, and inside a user's home it is that user's. The files of `source` get `owner`, \
            `group` and `file_mode`; other files in the folder are left alone unless `purge` is set.\n\n\
            Nothing is deleted implicitly: with `state = \"absent\"`, a folder that is not empty is removed only \
            with `purge = true`. A [system folder](../../running.md#what-is-never-deleted) is never removed or \
            purged, under any of its names.\n\n\
            Purging never follows a link. It spares mount points with all that is on them, and whatever another \
            resource of the configuration manages, reads or names. A folder that must be absent and holds a mount \
            point, or something that another resource needs, fails, and nothing in it is deleted.",
        example: r#"Directory reports {
  path  = "/srv/reports"
  group = "adm"
  mode  = "2750"
}"#,
        properties: vec![
            Property::key("path", Type::Path, "The folder. Missing folders above it are made."),
            common::state(),
            common::owner(),
            common::group(),
            common::mode(),
            Property::optional(
                "source",
                Type::map(Type::Bytes),
                "Files to put in it, by relative path: `tree(…)`.",
            ),
            Property::optional("file_mode", Type::Mode, "The mode of each file from `source`."),
            Property::optional("purge", Type::Bool, "Whether to delete what is not in `source`.")
                .with_default(false),
        ],
        check: |properties, problems| {
            if let Some(path) = properties.text("path")
                && deletes(properties)
                && system_folders::is_system_folder(path)
            {
                let message = format!("{path} is a system folder, which is never deleted or purged");
                problems.push(Problem::at("path", message).with_help("name a folder inside it"));
            }
            common::check_needs(properties, "file_mode", "source", problems);
            common::check_unset_when_absent(properties, &["owner", "group", "mode", "source"], problems);
            for (name, _) in source(properties) {
                let absolute = format!("/{name}");
                if name.is_empty() || !scalars::path(&absolute).is_ok_and(|tidy| tidy == absolute) {
                    problems.push(Problem::at("source", format!("{name:?} is not a plain relative path")));
                }
            }
        },
        claims: |properties| {
            let mut claims = whole_path(properties, "directory", &["owner", "group", "mode"]);
            let Some(path) = properties.text("path") else { return claims };
            for (name, content) in source(properties) {
                let file = Object::path(format!("{}/{name}", path.trim_end_matches('/')));
                claims.push(file.claim("source", KIND, Want::Is("file".into())));
                claims.push(file.claim("source", CONTENT, Want::Is(content.clone())));
                claims.extend(["owner", "group"].into_iter().filter_map(|name| file.exact(properties, name)));
                let mode = properties.value("file_mode");
                claims.extend(mode.map(|mode| file.claim("file_mode", "mode", Want::Is(mode.clone()))));
            }
            claims
        },
        is_sweeping: deletes,
        ..Builtin::new("Directory", "A folder, and optionally a tree of files in it.")
    }
}

pub(super) fn link() -> Builtin {
    Builtin {
        details: "The link is replaced in one step. A file at the path is backed up and replaced; a folder is \
            never removed. The target need not exist.",
        example: r#"Link timezone {
  path   = "/etc/localtime"
  target = "/usr/share/zoneinfo/Etc/UTC"
}"#,
        properties: vec![
            Property::key("path", Type::Path, "The link. Missing folders above it are made."),
            common::state(),
            Property::optional("target", Type::String, "What it points to, absolute or relative."),
            common::owner(),
            common::group(),
        ],
        check: |properties, problems| {
            if properties.is_absent() || properties.text("path") == Some("/") {
                check_not_vital(properties, problems);
            }
            common::check_required_when_present(properties, "target", problems);
            common::check_unset_when_absent(properties, &["target", "owner", "group"], problems);
            common::check_single_line(properties, &["target"], problems);
            common::check_not_blank(properties, &["target"], problems);
        },
        path_texts: &["target"],
        claims: |properties| whole_path(properties, "link", &["target", "owner", "group"]),
        ..Builtin::new("Link", "A symbolic link.")
    }
}

fn source(properties: &Properties) -> impl Iterator<Item = (&String, &crate::Value)> {
    properties.value("source").and_then(crate::Value::as_map).into_iter().flatten()
}

fn deletes(properties: &Properties) -> bool {
    properties.is_absent() || properties.flag("purge") == Some(true)
}

/// Some of these folders are links, such as `/bin`, and a `File` or a `Link` could take a link's place.
fn check_not_vital(properties: &Properties, problems: &mut Vec<Problem>) {
    if let Some(path) = properties.text("path").filter(|path| system_folders::is_vital(path)) {
        problems.push(Problem::at(
            "path",
            format!("{path} is a system folder, which is never deleted or replaced"),
        ));
    }
}

fn whole_path<'a>(properties: &'a Properties, kind: &str, exact: &[&'a str]) -> Vec<Claim<'a>> {
    let Some(path) = properties.text("path").map(Object::path) else { return Vec::new() };
    let kind = properties.text("state").map(|state| match state {
        "absent" => path.claim("state", KIND, Want::Is(state.into())),
        _ => path.claim("path", KIND, Want::Is(kind.into())),
    });
    kind.into_iter().chain(exact.iter().filter_map(|name| path.exact(properties, name))).collect()
}
