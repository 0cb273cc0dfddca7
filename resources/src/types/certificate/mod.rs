//! `Certificate`.

pub mod file;
#[cfg(windows_providers)]
pub(crate) mod provider;

use crate::prelude::schema::*;

const STORES: [&str; 9] = [
    "Root",
    "CA",
    "AuthRoot",
    "My",
    "TrustedPublisher",
    "TrustedPeople",
    "Disallowed",
    "WebHosting",
    "Remote Desktop",
];

resource_type! {
    /// Certificates in one of the machine's stores on Windows.
    pub struct Certificate<'a> {
        /// The store: `Root` for trusted authorities, `CA` for intermediate ones, `My` for the machine's own.
        store: &'a str = key(Type::one_of(&STORES)),
        state: State = common::state(),
        /// One certificate in DER, or any number in PEM.
        content: Option<&'a [u8]> = optional(Type::Bytes),
        /// The certificate's SHA-1 in hex, as Windows shows it. That is enough to audit or remove it, but not to add
        /// it.
        thumbprint: Option<&'a str> = optional(Type::String),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        at_least_one_of: &[Certificate::content, Certificate::thumbprint],
        check: |properties, problems| {
            common::check_exclusive(properties, &[Certificate::content, Certificate::thumbprint], problems);
            if let Some((property, Err(why))) = wanted(properties) {
                problems.push(Problem::at(property, why));
            }
        },
        claims,
        ..Certificate::declaration(&[Platform::Windows])
    }
}

/// The certificates that an instance is about, with the property that gives them. `None` while that is late.
fn wanted(properties: &Properties) -> Option<(&'static str, Result<Vec<file::Wanted>, &'static str>)> {
    if let Some(content) = properties.bytes(Certificate::content) {
        return Some((Certificate::content, file::read(content)));
    }
    let thumbprint = properties.text(Certificate::thumbprint)?;
    Some((Certificate::thumbprint, file::by_thumbprint(thumbprint).map(|only| vec![only])))
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let (Some(store), Some((_, Ok(all)))) = (properties.text(Certificate::store), wanted(properties)) else {
        return Vec::new();
    };
    let object = |one: &file::Wanted| Object::new("certificate", one.label(store));
    all.iter().filter_map(|one| object(one).exact(properties, Certificate::state)).collect()
}
