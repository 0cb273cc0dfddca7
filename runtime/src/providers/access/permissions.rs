//! `Permissions`.

use dscc_model::builtins::access::items;
use dscc_model::builtins::access::permissions::{STICKY, is_pattern};
use dscc_model::{scalars, text};
use glob::{MatchOptions, Pattern};

use super::{report_missing, verdict};
use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata};
use crate::writer::Attributes;
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer};

/// Each level holds a folder open.
const DEEPEST: usize = 200;
const MOST_REPORTED: usize = 25;

pub(super) struct Permissions;

impl Provider for Permissions {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let (path, wanted) = (desired.required("path")?, Wanted::of(machine, desired)?);
        let (mut matched, mut drifted, mut first) = (0, 0, None);
        Walk::run(machine, desired, &mut |place, found| {
            matched += 1;
            first.get_or_insert_with(|| (place.path(), *found));
            if !wanted.is_met_by(found) {
                drifted += 1;
                if drifted <= MOST_REPORTED {
                    wanted.report(machine, &place.path(), found, findings);
                }
            }
        })?;
        match first {
            None => report_missing(desired, &format!("nothing matches {path}"), findings),
            Some(_) if drifted > MOST_REPORTED => {
                findings.plain(
                    "more",
                    false,
                    format!("and {}", text::count(drifted - MOST_REPORTED, "more path")),
                );
            }
            Some((first, found)) if drifted == 0 => {
                if matched > 1 {
                    findings.plain(
                        "path",
                        true,
                        format!("all {matched} paths that {path} matches are as expected"),
                    );
                }
                wanted.report(machine, &first, &found, findings);
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let (wanted, given) = (Wanted::of(writer, desired)?, Attributes::wanted(writer, desired, "mode"));
        // One path that cannot be changed does not hold up the rest.
        let mut outcome = Ok(());
        Walk::run(writer, desired, &mut |place, found| {
            if !wanted.is_met_by(found) {
                let changed = wanted
                    .changes(found, &given)
                    .and_then(|changes| writer.set_attributes_at(place, changes));
                outcome = outcome.clone().and(changed);
            }
        })?;
        outcome
    }
}

struct Wanted<'a> {
    desired: &'a Desired<'a>,
    /// The ids that pass; `None` when that is not managed.
    uids: Option<Vec<u32>>,
    gids: Option<Vec<u32>>,
    mode: Option<u32>,
    max_mode: Option<u32>,
}

impl<'a> Wanted<'a> {
    fn of(machine: &Machine, desired: &'a Desired) -> Result<Self> {
        let ids = |name, others, id: fn(&Machine, &str) -> Result<Option<u32>>| {
            let ids =
                names(desired, name, others).into_iter().filter_map(|name| id(machine, name).transpose());
            desired.has(name).then(|| ids.collect::<Result<Vec<_>>>()).transpose()
        };
        Ok(Self {
            desired,
            uids: ids("owner", "also_owners", Machine::uid)?,
            gids: ids("group", "also_groups", Machine::gid)?,
            mode: desired.mode("mode"),
            max_mode: desired.mode("max_mode"),
        })
    }

    fn mode_for(&self, actual: u32) -> u32 {
        self.mode.unwrap_or(actual & (self.max_mode.unwrap_or(u32::MAX) | STICKY))
    }

    /// Whether the owner, the group and the mode pass.
    fn verdicts(&self, found: &Metadata) -> [bool; 3] {
        let passes = |ids: &Option<Vec<u32>>, id| ids.as_ref().is_none_or(|ids| ids.contains(&id));
        [
            passes(&self.uids, found.uid),
            passes(&self.gids, found.gid),
            self.mode_for(found.mode) == found.mode,
        ]
    }

    fn is_met_by(&self, found: &Metadata) -> bool {
        self.verdicts(found) == [true; 3]
    }

    fn changes(&self, found: &Metadata, given: &Result<Attributes>) -> Result<Attributes> {
        let [owner_passes, group_passes, _] = self.verdicts(found);
        let uid = if owner_passes { None } else { given.clone()?.uid };
        let gid = if group_passes { None } else { given.clone()?.gid };
        // A program must not stay setuid or setgid for a new owner unless `mode` says so.
        let is_handed_over = found.kind == FileKind::File && !(owner_passes && group_passes);
        let kept = if is_handed_over { found.mode & !0o6000 } else { found.mode };
        Ok(Attributes { uid, gid, mode: Some(self.mode_for(kept)) })
    }

    fn report(&self, machine: &Machine, path: &str, found: &Metadata, findings: &mut Findings) {
        let [owner_passes, group_passes, mode_passes] = self.verdicts(found);
        let mut add = |what, passes, actual: String, expected: &str| {
            findings.plain(
                what,
                passes,
                format!("{path}: {what} is {actual}, {}", verdict(passes, expected)),
            );
        };
        if self.uids.is_some() {
            let expected = names(self.desired, "owner", "also_owners").join(" or ");
            add("owner", owner_passes, machine.user_name(found.uid), &expected);
        }
        if self.gids.is_some() {
            let expected = names(self.desired, "group", "also_groups").join(" or ");
            add("group", group_passes, machine.group_name(found.gid), &expected);
        }
        let most = self.max_mode.map(|most| format!("at most {}", scalars::mode_text(most)));
        if let Some(expected) = self.mode.map(scalars::mode_text).or(most) {
            add("mode", mode_passes, scalars::mode_text(found.mode), &expected);
        }
    }
}

fn names<'a>(desired: &'a Desired, name: &str, others: &str) -> Vec<&'a str> {
    desired.text(name).into_iter().chain(items(desired, others)).collect()
}

/// Finds what a resource is about. Past the first wildcard it follows no link.
struct Walk<'a> {
    kind: Option<&'a str>,
    is_recursive: bool,
    excluded: Vec<Pattern>,
    visit: &'a mut dyn FnMut(&Place, &Metadata),
}

impl<'a> Walk<'a> {
    fn run(
        machine: &Machine,
        desired: &'a Desired,
        visit: &'a mut dyn FnMut(&Place, &Metadata),
    ) -> Result<()> {
        let names: Vec<_> = desired.required("path")?.split('/').filter(|name| !name.is_empty()).collect();
        let (plain, rest) =
            names.split_at(names.iter().position(|name| is_pattern(name)).unwrap_or(names.len()));
        let excluded = items(desired, "exclude").into_iter().map(pattern).collect::<Result<_>>()?;
        let is_recursive = desired.flag("recursive") == Some(true);
        let mut walk = Self { kind: desired.text("kind"), is_recursive, excluded, visit };
        let start = machine.existing(&format!("/{}", plain.join("/")))?;
        start.map_or(Ok(()), |(place, found)| walk.step(&place, &found, rest, 0))
    }

    /// `rest` is what is left of the pattern below this place.
    fn step(&mut self, place: &Place, found: &Metadata, rest: &[&str], depth: usize) -> Result<()> {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        if found.kind == FileKind::Link
            || self.excluded.iter().any(|it| it.matches_with(&place.path(), options))
        {
            return Ok(());
        }
        if rest.is_empty() && self.kind.is_none_or(|kind| kind == found.kind.word()) {
            (self.visit)(place, found);
        }
        let goes_deeper = found.kind == FileKind::Directory && (self.is_recursive || !rest.is_empty());
        let Some(folder) = goes_deeper.then(|| place.enter()).transpose()?.flatten() else { return Ok(()) };
        if depth > DEEPEST {
            return Err(Error::new(format!(
                "{} is more than {DEEPEST} folders deep",
                text::shorten(&place.path(), 200)
            )));
        }
        let names = match rest.first() {
            None => place.names(found)?,
            Some(name) if is_pattern(name) => {
                let pattern = pattern(name)?;
                place.names(found)?.into_iter().filter(|name| pattern.matches(name)).collect()
            }
            Some(name) => vec![(*name).into()],
        };
        for child in names.iter().map(|name| folder.child(name)) {
            let is_elsewhere =
                |inner: &Metadata| inner.kind == FileKind::Directory && inner.device != found.device;
            if let Some(inner) = child.metadata()?.filter(|inner| !(rest.is_empty() && is_elsewhere(inner))) {
                self.step(&child, &inner, rest.get(1..).unwrap_or_default(), depth + 1)?;
            }
        }
        Ok(())
    }
}

fn pattern(text: &str) -> Result<Pattern> {
    Pattern::new(text).map_err(|cause| Error::new(format!("{text} is not a valid pattern: {}", cause.msg)))
}
