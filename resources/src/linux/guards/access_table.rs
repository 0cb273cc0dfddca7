//! The table of pam_access, read far enough to tell who cannot log in from anywhere on the network.

use dscc_host::Result;
use dscc_host::machine::{Group, User};

use crate::linux::view::View;

pub(super) const MODULE: &str = "pam_access.so";
/// Its file and its folder of drop-ins both start so.
pub(super) const FILES: &str = "/etc/security/access.";

pub(super) struct AccessTable(String);

impl AccessTable {
    pub fn read(view: View) -> Result<Self> {
        let mut text = view.text(&format!("{FILES}conf"))?;
        for drop_in in view.glob(&format!("{FILES}d/*.conf"))? {
            text = text + "\n" + &view.text(&drop_in)?;
        }
        Ok(Self(text))
    }

    /// The first line that fits decides. One that lets the user in from some address is taken to fit.
    pub fn denies(&self, user: &User, groups: &[&Group]) -> bool {
        let is_user = |word: &str| {
            let group = word.trim_matches(['(', ')']);
            word == "ALL" || word == user.name || groups.iter().any(|it| it.name == group)
        };
        let is_local = |word: &str| word == "LOCAL" || word == "cron" || word.starts_with("tty");
        for line in self.0.lines() {
            let [verdict, users, origins] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
            // Who is in a netgroup cannot be seen from here.
            let is_unknown = users.contains('@');
            let (is_listed, origins) = (lists(&words(users), &is_user), words(origins));
            match (verdict.trim(), &origins[..]) {
                ("+", _) if (is_listed || is_unknown) && !origins.iter().all(|it| is_local(it)) => {
                    return false;
                }
                ("-", ["ALL", rest @ ..]) if is_listed && !is_unknown => {
                    return rest.iter().all(|it| *it == "EXCEPT" || is_local(it));
                }
                _ => {}
            }
        }
        false
    }
}

fn words(field: &str) -> Vec<&str> {
    field.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect()
}

fn lists(words: &[&str], fits: &dyn Fn(&str) -> bool) -> bool {
    // Each `EXCEPT` takes the list after it out of the list before it.
    let lists = words.rsplit(|word| *word == "EXCEPT");
    lists.fold(false, |is_excepted, list| !is_excepted && list.iter().any(|word| fits(word)))
}
