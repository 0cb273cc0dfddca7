//! What a reason may say. Every phrase and error passes through here before anyone sees it.

use std::collections::BTreeSet;
use std::ops::Range;

use dscc_model::Resource;
use dscc_model::credentials::{self, Author};

use super::exposure::is_public;
use super::needles::{self, Needles};
use super::{SHORTEST_DISTINCT, Secrets, secrecy};
use crate::findings::{Finding, Outcome, Wording, withheld};
use crate::{Desired, Error, Machine};

/// Whether a reason may quote `value`, which was found under `name` in the file at `path`. Many more people can
/// read a reason than a private file, so only what cannot be a secret leaves such a file.
pub(crate) fn may_quote(machine: &Machine, path: &str, name: &str, value: &str) -> bool {
    if credentials::is_credential(name, value) {
        return false;
    }
    credentials::is_harmless(value) || (!name.eq_ignore_ascii_case("key") && is_public(machine, path))
}

pub(crate) struct Disclosure<'a> {
    pub machine: &'a Machine,
    pub secrets: &'a Secrets,
    pub resource: &'a Resource,
    /// `None` for what is said of the whole resource.
    pub item: Option<&'a Desired<'a>>,
}

impl Disclosure<'_> {
    pub fn finding(&self, finding: Finding) -> String {
        let secrecy = self.item.map(|item| &item.secrecy);
        let is_secret = self.item.is_some_and(|item| item.is_secret);
        let is_withheld = match finding.wording {
            // The digest of a short secret is as good as the secret.
            Wording::Plain => is_secret && finding.what == "sha256",
            Wording::Quoting => is_secret,
            // What was found in place of a secret is most likely the one before it, which nothing here knows.
            Wording::Output => secrecy.is_some_and(|it| it.properties.contains(&finding.what)),
        };
        let phrase = if is_withheld {
            withheld(&finding.what, finding.outcome == Outcome::Pass)
        } else if finding.wording == Wording::Output {
            self.output(&finding.phrase, secrecy.map_or(&[][..], |it| &it.files))
        } else {
            finding.phrase
        };
        self.phrase(phrase)
    }

    pub fn error(&self, error: &Error) -> String {
        let Some(quoted) = &error.quoted else { return self.phrase(error.message.clone()) };
        // A validator prints the line that it objects to, which can be any line of the file.
        let properties = self.item.map_or(&self.resource.properties, |item| item);
        let mut files = secrecy::destinations(&self.resource.kind, properties);
        files.retain(|path| !is_public(self.machine, path));
        files.extend(self.item.iter().flat_map(|item| item.secrecy.files.iter().cloned()));
        self.phrase(Error::new(&error.message).quoting(&self.output(quoted, &files)).to_string())
    }

    /// dscc's own words, after the item's name.
    pub fn phrase(&self, phrase: String) -> String {
        let phrase = match self.item.and_then(|item| item.item_name.as_ref()) {
            Some(name) => format!("[{name}] {phrase}"),
            None => phrase,
        };
        let mut found = credentials::find(&phrase, Author::Dscc);
        found.extend(self.secrets.needles.borrow().find_lines(&phrase));
        if let Some(item) = self.item.filter(|item| !item.secrecy.copied.is_empty()) {
            let mut needles = Needles::default();
            item.secrecy.copied.iter().for_each(|text| needles.add(text));
            found.extend(needles.find_traces(&phrase));
        }
        if found.is_empty() { phrase } else { credentials::mask(&phrase, found).into_owned() }
    }

    /// What a program printed, without the traces of any secret and without the words of `files`.
    pub fn output(&self, text: &str, files: &[String]) -> String {
        let mut found = credentials::find(text, Author::Program);
        found.extend(self.secrets.needles.borrow().find_traces(text));
        found.extend(self.secrets.inherited().find_traces(text));
        found.extend(self.own_needles().find_traces(text));
        for path in files {
            found.extend(self.words_from(path, text));
        }
        credentials::mask(text, found).into_owned()
    }

    /// The item's values as its programs got them, which may be far from the secrets that they were made of.
    fn own_needles(&self) -> Needles {
        let mut needles = Needles::default();
        let Some(item) = self.item else { return needles };
        for name in &item.secrecy.properties {
            let Some((expr, value)) = self.resource.properties.expr(name).zip(item.value(name)) else {
                continue;
            };
            for part in secrecy::computed_parts(expr, value) {
                needles.add(&part);
                needles.add_words(&part);
            }
        }
        needles
    }

    /// The words of `text` that are values in the file at `path`, unless the resource's source has them too.
    fn words_from(&self, path: &str, text: &str) -> Vec<Range<usize>> {
        const LARGEST_SEARCHED: u64 = 16 << 20;
        let content = match self.machine.stat(path) {
            Ok(Some(found)) if found.size > LARGEST_SEARCHED => return Vec::from_iter(Some(0..text.len())),
            // What dscc cannot read, its programs cannot either.
            _ => self.machine.read_text(path).ok().flatten().unwrap_or_default(),
        };
        let mut public = path.to_owned();
        for expr in self.resource.exprs() {
            expr.any(&mut |part| {
                public.extend(
                    part.as_value().into_iter().flat_map(secrecy::texts).map(|text| format!(" {text}")),
                );
                false
            });
        }
        let public: BTreeSet<_> = needles::words(&public).map(|word| &public[word]).collect();
        let private: BTreeSet<_> = content.lines().flat_map(value_words).collect();
        let is_private = |word: &str| {
            // A long value may have been cut.
            let is_found = private.range(word..).next().is_some_and(|next| {
                *next == word || (word.len() >= SHORTEST_DISTINCT && next.starts_with(word))
            });
            is_found && !public.contains(word) && !credentials::is_harmless(word)
        };
        needles::words(text).filter(|word| is_private(&text[word.clone()])).collect()
    }
}

/// The words of a line that can be part of a secret: not a setting's name, nor the prose of a comment.
fn value_words(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim();
    let is_comment = line.starts_with(['#', ';']);
    let value = match line.split_once('=') {
        // Base64 ends in `=`, and is no name.
        Some((name, value)) if !name.contains([':', '$']) && !value.trim_matches('=').is_empty() => value,
        _ => line,
    };
    let is_prose = move |word: &str| {
        is_comment && value.len() == line.len() && word.chars().skip(1).all(|c| c.is_ascii_lowercase())
    };
    needles::words(value).map(move |word| &value[word]).filter(move |word| !is_prose(word))
}
