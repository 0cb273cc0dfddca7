//! `Mount`.

use super::mount_options::{MountOption, OptionSet};
use super::{check_words, fstab};
use crate::builtins::{Builtin, common};
use crate::claims::{CONTENT, Claim, Object, Want};
use crate::edits::Lines;
use crate::{Problem, Properties, Property, Type, system_folders};

pub(super) fn mount() -> Builtin {
    let options = |name, doc| Property::optional(name, Type::set(Type::String), doc);
    Builtin {
        details: "Both the live mount and `/etc/fstab` must pass. Options are compared in the kernel's spelling, so \
            `nfsvers=3` is `vers=3` and `size=1G` is `size=1048576k`. Those that the kernel never shows, such as \
            `_netdev`, or that it negotiates, such as `rsize`, are judged in fstab alone.\n\n\
            With `source`, the filesystem is mounted first and written to fstab only once that has worked, so a \
            mistake cannot stop the next boot. As with any mount, it hides what the folder held, so it \
            is refused if the system needs those files, as in `/etc` or `/usr`, or the last administrator \
            needs a key there to log in. A network \
            filesystem is tried again until `timeout`. Without `source`, only the options of what is already \
            there are managed.\n\n\
            Nothing is unmounted unless `state` is `\"absent\"`, and never by force. When the live options are \
            wrong and `remount` is off, or another source is mounted, fstab is corrected and the report says that \
            a reboot is needed. A local filesystem, or an option of its own, that could not be tried is saved \
            only beside `nofail`. A unit for the path in `/etc/systemd/system` wins over fstab, and is drift.\n\n\
            Tested against the kernel with tmpfs and bind mounts, and with util-linux reading fstab. NFS, CIFS and \
            disk spellings were tested only against their documented forms.",
        example: r#"Mount shared {
  path    = "/mnt/shared"
  source  = "files.example.com:/export/shared"
  fstype  = "nfs"
  options = ["nfsvers=4.1", "nosuid", "_netdev"]
}

Mount shm { path = "/dev/shm", options = ["nodev", "noexec", "nosuid"], remount = true }"#,
        properties: vec![
            Property::key("path", Type::Path, "The mount point. It is made if it is missing."),
            common::state(),
            Property::optional(
                "source",
                Type::String,
                "What is mounted: a device, `UUID=…`, a share or a folder.",
            ),
            Property::optional("fstype", Type::String, "The type of filesystem; `none` for a bind mount."),
            options("options", "Options that it must have, one an item. Others are left alone."),
            options("forbidden_options", "Options that it must not have. A bare name forbids every value."),
            common::if_missing("there is no `source`, and nothing is mounted at the path"),
            Property::optional("remount", Type::Bool, "Whether a live mount's options may be changed.")
                .with_default(false),
            Property::optional("persist", Type::Bool, "Whether fstab is judged and written too.")
                .with_default(true),
            common::timeout("2m"),
        ],
        check,
        claims,
        is_sweeping: |_| true,
        path_texts: &["source"],
        ..Builtin::new("Mount", "A mounted filesystem and its options, now and after a boot.")
    }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    check_words(properties, "fstype", "a type of filesystem", "-_.", problems);
    common::check_needs(properties, "source", "fstype", problems);
    common::check_needs(properties, "fstype", "source", problems);
    common::check_single_line(properties, &["source"], problems);
    common::check_unset_when_absent(properties, &["source", "options", "forbidden_options"], problems);
    common::check_not_blank(properties, &["source"], problems);
    if properties.text("source").is_some_and(|source| source.starts_with(['-', '#'])) {
        problems.push(Problem::at("source", "`source` cannot start with `-` or `#`"));
    }
    if let Some(path) = properties.text("path")
        && properties.is_absent()
        && system_folders::is_vital(path)
    {
        problems.push(Problem::at("path", format!("the system needs {path}, so its mount cannot be absent")));
    }
    let texts = |name| properties.texts(name).unwrap_or_default();
    for name in ["options", "forbidden_options"] {
        let is_one = |text: &&str| {
            OptionSet::split(text).eq([*text])
                && text.matches('"').count().is_multiple_of(2)
                && !text.contains(|c: char| c.is_whitespace() || c.is_control())
        };
        for text in texts(name).into_iter().filter(|text| !is_one(text)) {
            let problem = Problem::at(name, format!("{text:?} is not one mount option"));
            problems.push(problem.with_help("give each option as its own item, with no comma or space"));
        }
    }
    let wanted: Vec<_> = texts("options").into_iter().map(MountOption::parse).collect();
    if properties.flag("persist") == Some(false) && !properties.has("source") {
        for name in ["options", "forbidden_options"] {
            for text in texts(name).into_iter().filter(|text| !MountOption::parse(text).is_shown_by_kernel())
            {
                let message =
                    format!("`{text}` can be judged only in fstab, which `persist = false` leaves out");
                problems.push(Problem::at(name, message));
            }
        }
    }
    for (at, option) in wanted.iter().enumerate() {
        if let Some(rival) = wanted[..at].iter().find(|other| other.contradicts(option)) {
            let message = format!("`{}` and `{}` contradict each other", rival.text, option.text);
            problems.push(Problem::at("options", message));
        }
        if texts("forbidden_options").into_iter().any(|text| MountOption::parse(text).covers(option)) {
            let message = format!("`{}` is both required and forbidden", option.text);
            problems.push(Problem::at("forbidden_options", message));
        }
    }
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let Some(path) = properties.text("path") else { return Vec::new() };
    let mount = Object::new("mount", path);
    let is_optional =
        !properties.is_absent() && !properties.has("source") && properties.text("if_missing") != Some("fail");
    let exact = ["source", "fstype"].into_iter().chain((!is_optional).then_some("state"));
    let mut claims: Vec<_> = exact.filter_map(|name| mount.exact(properties, name)).collect();
    let options = |name| properties.texts(name).unwrap_or_default().into_iter().map(MountOption::parse);
    for option in options("options").filter(|option| !option.is_repeatable()) {
        let aspect = format!("option `{}`", option.name);
        let text = option.text;
        let agrees = move |other: &crate::Value| !option.contradicts(&MountOption::parse(&other.to_text()));
        claims.push(mount.claim("options", aspect, Want::Prefers(text.into(), Box::new(agrees))));
    }
    for option in options("forbidden_options") {
        let aspect = format!("option `{}`", option.name);
        let differs = move |other: &crate::Value| !option.covers(&MountOption::parse(&other.to_text()));
        claims.push(mount.claim("forbidden_options", aspect, Want::meets(differs)));
    }
    if properties.flag("persist") == Some(true) && !properties.is_late("state") {
        let is_settled = move |content: &crate::Value| {
            let lines = Lines::new(content.as_bytes().unwrap_or_default().to_vec());
            lines.is_ok_and(|lines| is_settled_by(properties, &fstab::entries(&lines, [path; 2])))
        };
        claims.push(Object::path(fstab::PATH).claim("path", CONTENT, Want::meets(is_settled)));
    }
    claims
}

/// Whether these entries of fstab could pass. Only the machine can tell whether two sources are the same.
fn is_settled_by(properties: &Properties, entries: &[(usize, fstab::Entry)]) -> bool {
    let passes = |entry: &fstab::Entry| {
        let given = OptionSet::from_fstab(&entry.options, &entry.fstype);
        [("options", true), ("forbidden_options", false)].into_iter().all(|(name, is_wanted)| {
            let texts = properties.texts(name).unwrap_or_default();
            texts.into_iter().all(|text| given.has(&MountOption::parse(text)) == is_wanted)
        })
    };
    match entries {
        [] => properties.value("source").is_none(),
        _ => !properties.is_absent() && entries.iter().all(|(_, entry)| passes(entry)),
    }
}
