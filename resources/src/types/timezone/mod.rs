//! `Timezone`.

#[cfg(linux_providers)]
pub(crate) mod provider;

use dscc_model::text;
use dscc_model::window::Zone;

use crate::common::uses_file;
use crate::prelude::schema::*;

resource_type! {
    /// The machine's time zone.
    pub struct Timezone<'a> {
        /// Its IANA name, such as `Europe/Oslo` or `UTC`.
        name: &'a str = required(Type::String),
    }
}

const LINK: &str = "/etc/localtime";
/// Debian's older record of the name, which Java and others still read.
const NAME_FILE: &str = "/etc/timezone";
const ZONES: &str = "/usr/share/zoneinfo/";

pub(crate) fn schema() -> Builtin {
    Builtin { check, claims, ..Timezone::declaration(&[Platform::Linux]) }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    let names = || Zone::table().map(|(name, _)| name).chain(["UTC"]);
    if let Some(name) = properties.text(Timezone::name)
        && !names().any(|known| known == name)
    {
        let help = match text::closest(name, names()) {
            Some(known) => format!("did you mean {known:?}?"),
            None => "`timedatectl list-timezones` lists the names".into(),
        };
        problems.push(Problem::at(Timezone::name, format!("{name:?} is not a time zone")).with_help(help));
    }
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let link = Object::path(LINK);
    let mut claims =
        vec![link.claim(Timezone::name, KIND, Want::Is("link".into())), uses_file(NAME_FILE, Timezone::name)];
    if let Some(name) = properties.text(Timezone::name) {
        claims.push(link.claim(Timezone::name, "target", Want::Is(format!("{ZONES}{name}").into())));
    }
    claims
}
