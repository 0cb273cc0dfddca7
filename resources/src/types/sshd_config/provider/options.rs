//! The options that distributions' units give sshd on its command line, where they win over its files.

use std::rc::Rc;

use dscc_host::{Error, Machine, Result};

use crate::types::setting::{Document, Format};
use crate::types::sshd_config::{Directive, Keyword, MAIN_FILE, split_arguments};

/// Each variable with the files that set it, of which the last wins. Red Hat 8 passes its crypto policy so.
const VARIABLES: [(&str, &[&str]); 3] = [
    ("SSHD_OPTS", &["/etc/default/ssh", "/etc/sysconfig/ssh"]),
    ("OPTIONS", &["/etc/sysconfig/sshd"]),
    ("CRYPTO_POLICY", &["/etc/crypto-policies/back-ends/opensshserver.config", "/etc/sysconfig/sshd"]),
];

pub(crate) struct Override {
    pub keyword: &'static Keyword,
    /// Canonical, unless sshd would refuse it.
    pub value: String,
    /// "OPTIONS at /etc/sysconfig/sshd line 3"
    pub place: String,
}

pub(crate) fn overrides(machine: &Machine) -> Result<Rc<Vec<Override>>> {
    machine.cached("", || {
        let mut found = Vec::new();
        for (variable, paths) in VARIABLES {
            let mut last = None;
            for path in paths {
                let lines = machine.lines(path)?.unwrap_or_default();
                let document = Document::parse(&lines, Format::Shell)
                    .map_err(|cause| Error::new(format!("{path}: {cause}")))?;
                last = document.entries("", variable).pop().map(|entry| (path, entry)).or(last);
            }
            if let Some((path, entry)) = last {
                found.extend(parse(
                    &entry.value,
                    &format!("{variable} at {path} line {}", entry.lines.start + 1),
                )?);
            }
        }
        Ok(found)
    })
}

fn parse(options: &str, place: &str) -> Result<Vec<Override>> {
    let words = split_arguments(options).ok_or_else(|| Error::new(format!("{place} has an open quote")))?;
    let (mut words, mut found) = (words.iter().map(String::as_str), Vec::new());
    while let Some(word) = words.next() {
        let Some((option @ ("-o" | "-p" | "-g" | "-f"), attached)) = word.split_at_checked(2) else {
            continue;
        };
        let argument = if attached.is_empty() { words.next().unwrap_or_default() } else { attached };
        let (name, value) = match (option, Directive::parse(argument)) {
            ("-f", _) if argument != MAIN_FILE => {
                return Err(Error::new(format!("{place} has sshd read {argument} instead of {MAIN_FILE}")));
            }
            ("-p", _) => ("Port", argument),
            ("-g", _) => ("LoginGraceTime", argument),
            ("-o", Some(directive)) => (directive.keyword, directive.arguments),
            _ => continue,
        };
        found.extend(Keyword::named(name).map(|keyword| Override {
            keyword,
            value: keyword.canonical(value).unwrap_or_else(|_| value.into()),
            place: place.into(),
        }));
    }
    Ok(found)
}
