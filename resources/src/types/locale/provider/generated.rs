//! Which locales the C library has, and which it will have once Debian generates them all anew.

use std::time::Duration;

use super::super::{LIST_FILE, normal_name};
use super::default;
use crate::linux::drop_ins::{Origin, directives, replace_lines};
use crate::prelude::provider::*;

const SUPPORTED_FILES: [&str; 2] = ["/usr/share/i18n/SUPPORTED", "/usr/local/share/i18n/SUPPORTED"];
const TIMEOUT: Duration = Duration::from_secs(1800);

struct Available(Vec<String>);

pub(super) fn is_available(machine: &Machine, name: &str) -> Result<bool> {
    let available = machine.cached("", || {
        // `locale` passes over what it cannot read.
        if let Some((place, found)) = machine.existing("/usr/lib/locale/locale-archive")? {
            place.open_file(&found)?;
        }
        let listed = machine.ask(Program::new("locale").arg("-a"))?.checked()?;
        Ok(Available(listed.stdout.lines().map(normal_name).collect()))
    })?;
    Ok(available.0.contains(&normal_name(name)))
}

/// Whether it is built in or comes from a package, as opposed to being generated.
fn is_shipped(machine: &Machine, name: &str) -> Result<bool> {
    Ok(matches!(name, "C" | "POSIX")
        || !has_generator(machine)
        || machine.exists(&format!("/usr/lib/locale/{}/LC_CTYPE", normal_name(name)))?)
}

fn has_generator(machine: &Machine) -> bool {
    machine.find_program("locale-gen").is_some()
}

/// Whether a line such as `de_DE ISO-8859-1` makes the locale, which can be named with its character set too.
fn makes(line: &str, name: &str) -> bool {
    names_made_by(line).contains(&normal_name(name))
}

fn names_made_by(line: &str) -> Vec<String> {
    let [name, charset] = line.split_whitespace().collect::<Vec<_>>()[..] else { return Vec::new() };
    let (language, modifier) = name.split_at(name.find('@').unwrap_or(name.len()));
    let mut names = vec![normal_name(name)];
    if !name.contains('.') {
        names.push(normal_name(&format!("{language}.{charset}{modifier}")));
    }
    names
}

fn line_in(machine: &Machine, paths: &[String], name: &str) -> Result<Option<(Origin, String)>> {
    Ok(directives(machine, paths)?.into_iter().find(|(_, line)| makes(line, name)))
}

/// Ubuntu's language packs have lists of their own.
fn listing(machine: &Machine, name: &str) -> Result<Option<(Origin, String)>> {
    let mut paths = machine.glob("/var/lib/locales/supported.d/*")?;
    paths.push(LIST_FILE.into());
    line_in(machine, &paths, name)
}

/// The list, if its last line has no end. `locale-gen` passes over such a line.
fn unfinished_list(machine: &Machine) -> Result<Option<Vec<u8>>> {
    Ok(machine.read(LIST_FILE)?.filter(|list| list.last().is_some_and(|last| *last != b'\n')))
}

fn recipe(machine: &Machine, name: &str) -> Result<Option<String>> {
    Ok(line_in(machine, &SUPPORTED_FILES.map(Into::into), name)?.map(|(_, line)| line))
}

/// Tells whether the locale is there or can be made.
pub(super) fn test(machine: &Machine, name: &str, findings: &mut Findings) -> Result<bool> {
    let (subject, is_there) = (format!("locale {name}"), is_available(machine, name)?);
    let finding =
        findings.state(&subject, is_there, if is_there { "available" } else { "missing" }, "available");
    if is_there && is_shipped(machine, name)? {
        return Ok(true);
    }
    if !has_generator(machine) {
        let language = name.split(['_', '.', '@']).next().unwrap_or(name);
        let package = if default::is_debian(machine)? {
            "locales".into()
        } else {
            format!("glibc-langpack-{language}")
        };
        finding.unfixable().remarking(format!("install {package} with a `Package`"));
        return Ok(false);
    }
    if let Some((origin, line)) = listing(machine, name)? {
        let is_last = |list: Vec<u8>| list.split(|byte| *byte == b'\n').count() == origin.index + 1;
        if origin.path == LIST_FILE && unfinished_list(machine)?.is_some_and(is_last) {
            findings
                .state(line, false, "without a line end", "one, for `locale-gen` to read it")
                .set_by(origin);
        }
        return Ok(true);
    }
    let finding = if is_there {
        findings.state(subject, false, format!("not in {LIST_FILE}"), "a line there, to outlast an upgrade")
    } else {
        finding
    };
    let is_known = recipe(machine, name)?.is_some();
    if !is_known {
        finding.unfixable().remarking(format!("{} has no such locale", SUPPORTED_FILES[0]));
    }
    Ok(is_there || is_known)
}

pub(super) fn add(writer: &Writer, name: &str) -> Result<()> {
    if is_available(writer, name)? && is_shipped(writer, name)? {
        return Ok(());
    }
    if listing(writer, name)?.is_none()
        && let Some(recipe) = recipe(writer, name)?
    {
        let is_commented = |line: &str| line.strip_prefix('#').is_some_and(|rest| rest.trim() == recipe);
        replace_lines(writer, LIST_FILE, is_commented, std::slice::from_ref(&recipe))?;
    }
    if let Some(list) = unfinished_list(writer)? {
        writer.write(LIST_FILE, &[&list[..], b"\n"].concat())?;
    }
    if is_available(writer, name)? {
        return Ok(());
    }
    let output = writer.run(Program::new("locale-gen").arg("--keep-existing").timeout(TIMEOUT))?.checked()?;
    if !is_available(writer, name)? {
        return Err(Error::new(format!("`locale-gen` did not make {name}")).quoting(&output.stderr));
    }
    Ok(())
}

fn obstacle_to_removal(machine: &Machine, name: &str) -> Result<Option<String>> {
    if let Some(origin) = default::use_of(machine, name)? {
        return Ok(Some(format!("{origin} uses it, so change that first")));
    }
    let is_packaged = listing(machine, name)?.is_some_and(|(origin, _)| origin.path != LIST_FILE);
    Ok((is_packaged || is_shipped(machine, name)?).then(|| "it comes with a package, so remove that".into()))
}

pub(super) fn test_absent(machine: &Machine, name: &str, findings: &mut Findings) -> Result<()> {
    let subject = format!("locale {name}");
    let finding = match (is_available(machine, name)?, listing(machine, name)?) {
        (true, _) => findings.state(subject, false, "available", "absent"),
        (false, Some((origin, _))) => {
            findings.state(subject, false, "to be generated", "absent").set_by(origin)
        }
        (false, None) => {
            findings.state(subject, true, Term::Absent, "absent");
            return Ok(());
        }
    };
    if let Some(obstacle) = obstacle_to_removal(machine, name)? {
        finding.unfixable().remarking(obstacle);
    }
    Ok(())
}

pub(super) fn remove(writer: &Writer, name: &str) -> Result<()> {
    if let Some(obstacle) = obstacle_to_removal(writer, name)? {
        return Err(Error::new(format!("locale {name} stays: {obstacle}")));
    }
    let mut names = vec![normal_name(name)];
    for (_, listed) in
        directives(writer, &[LIST_FILE.into()])?.into_iter().filter(|(_, line)| makes(line, name))
    {
        replace_lines(writer, LIST_FILE, |line| line.trim() == listed, &[format!("# {listed}")])?;
        names.extend(names_made_by(&listed));
    }
    for name in names {
        if is_available(writer, &name)? {
            writer.run(Program::new("localedef").args(["--delete-from-archive", &name]))?.checked()?;
        }
    }
    Ok(())
}
