//! The one comparison of claims, used by the compiler, the engine and `plan`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use crate::claims::{Claim, KIND, Object, Want};
use crate::search::Search;
use crate::{Kind, LateScope, Properties, Resource, Value, paths, scalars};

/// A resource that takes part, under a number of the caller's choosing.
#[derive(Clone, Copy)]
pub struct Claimant<'a> {
    pub index: usize,
    pub kind: &'a Kind,
    pub properties: &'a Properties,
    /// The late scopes that are still undecided.
    pub scopes: &'a [LateScope],
}

impl<'a> Claimant<'a> {
    /// Those of `resources` that no waiver covers or may cover, numbered by their position.
    pub fn all(resources: impl IntoIterator<Item = &'a Resource>) -> impl Iterator<Item = Self> {
        let active = resources
            .into_iter()
            .enumerate()
            .filter(|(_, it)| it.waiver.is_none() && it.late_waivers.is_empty());
        active.map(|(index, Resource { kind, properties, scopes, .. })| Self {
            index,
            kind,
            properties,
            scopes,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Party {
    pub index: usize,
    pub property: String,
}

/// Two resources that want different things. It holds no value, since one may be secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    pub object: String,
    pub aspect: String,
    /// The one with the lower index.
    pub first: Party,
    pub second: Party,
}

/// Completes "they disagree about …".
impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.aspect.as_str() {
            KIND => write!(f, "what is at {}", self.object),
            aspect => write!(f, "the {aspect} of {}", self.object),
        }
    }
}

/// Finds the conflicts that are certain: resources under unrelated late conditions may never meet.
/// Each claim is reported against one rival at most, and each pair of resources once.
pub fn conflicts<'a>(claimants: impl IntoIterator<Item = Claimant<'a>>) -> Vec<Conflict> {
    let held: Vec<ClaimBy> = claimants
        .into_iter()
        .flat_map(|by| by.kind.claims(by.properties).into_iter().map(move |claim| ClaimBy { by, claim }))
        .collect();
    let mut by_object: HashMap<&Object, Vec<&ClaimBy>> = HashMap::with_capacity(held.len() / 3);
    for together in held.chunk_by(|a, b| a.claim.object == b.claim.object) {
        by_object.entry(&together[0].claim.object).or_default().extend(together);
    }

    let mut found = Vec::new();
    for claims in
        by_object.values_mut().filter(|claims| !claims[0].is_same_instance(claims[claims.len() - 1]))
    {
        claims.sort_by(|a, b| a.claim.aspect.cmp(&b.claim.aspect));
        for rivals in claims.chunk_by(|a, b| a.claim.aspect == b.claim.aspect) {
            if rivals.len() < 2 {
                continue;
            }
            let shelving = Shelving::of(rivals);
            compare_values(rivals, &shelving, &mut found);
            compare_members(rivals, &shelving, &mut found);
        }
    }
    compare_with_folders(&held, &mut found);

    found.sort_by(|a, b| {
        let order = |c: &Conflict| (c.second.index, c.first.index, c.aspect != KIND);
        order(a).cmp(&order(b)).then_with(|| (&a.object, &a.aspect).cmp(&(&b.object, &b.aspect)))
    });
    let mut pairs = BTreeSet::new();
    found.retain(|conflict| pairs.insert((conflict.first.index, conflict.second.index)));
    found
}

/// A claim, with the resource that makes it.
struct ClaimBy<'a> {
    by: Claimant<'a>,
    claim: Claim<'a>,
}

impl ClaimBy<'_> {
    /// Whether this applies whenever `other` does.
    fn covers(&self, other: &Self) -> bool {
        self.by.scopes.iter().all(|scope| other.by.scopes.contains(scope))
    }

    /// The items of a late `for` share an index, but each has its own properties.
    fn is_same_instance(&self, other: &Self) -> bool {
        std::ptr::eq(self.by.properties, other.by.properties)
    }

    fn meets(&self, other: &Self) -> bool {
        !self.is_same_instance(other) && (self.covers(other) || other.covers(self))
    }

    fn against(&self, other: &Self) -> Conflict {
        let party = |held: &Self| Party { index: held.by.index, property: held.claim.property.into() };
        let (first, second) = if self.by.index <= other.by.index { (self, other) } else { (other, self) };
        let (object, aspect) = (self.claim.object.to_string(), self.claim.aspect.to_string());
        Conflict { object, aspect, first: party(first), second: party(second) }
    }
}

/// Sorts rivals by their late scopes, so that those under unrelated conditions are never compared.
struct Shelving<'a> {
    uses: HashMap<&'a LateScope, usize>,
}

#[derive(PartialEq, Eq, Hash)]
enum Shelf<'a> {
    /// Those whose rarest scope is this one, or that have none.
    Rarest(Option<&'a LateScope>),
    /// Those that have this scope, or any at all.
    Under(Option<&'a LateScope>),
}

impl<'a> Shelving<'a> {
    fn of(rivals: &[&ClaimBy<'a>]) -> Self {
        let mut uses = HashMap::new();
        rivals.iter().flat_map(|held| held.by.scopes).for_each(|scope| *uses.entry(scope).or_default() += 1);
        Self { uses }
    }

    fn rarest(&self, held: &ClaimBy<'a>) -> Option<&'a LateScope> {
        held.by.scopes.iter().min_by_key(|scope| self.uses[scope])
    }

    fn places(&self, held: &ClaimBy<'a>) -> impl Iterator<Item = Shelf<'a>> {
        let rarest = self.rarest(held);
        let under = held.by.scopes.iter().map(Some).chain(rarest.map(|_| None));
        under.map(Shelf::Under).chain([Shelf::Rarest(rarest)])
    }

    /// Where all are that cover `held`, then all that it covers.
    fn to_search(&self, held: &ClaimBy<'a>) -> impl Iterator<Item = Shelf<'a>> {
        let covering = [None].into_iter().chain(held.by.scopes.iter().map(Some));
        covering.map(Shelf::Rarest).chain([Shelf::Under(self.rarest(held))])
    }
}

fn compare_values<'a>(rivals: &[&ClaimBy<'a>], shelving: &Shelving<'a>, found: &mut Vec<Conflict>) {
    let settles =
        |a: &ClaimBy, b: &ClaimBy| a.claim.want.written().is_some_and(|value| b.claim.want.accepts(value));
    // A claim that lost, or that repeats an earlier one, is not kept, so each shelf stays short.
    let mut shelves: HashMap<Shelf, Vec<&ClaimBy>> = HashMap::new();
    let written = rivals.iter().filter(|held| held.claim.want.written().is_some());
    for &held in written.chain(rivals.iter().filter(|held| matches!(held.claim.want, Want::Meets(_)))) {
        let writers = || shelving.to_search(held).filter_map(|shelf| shelves.get(&shelf)).flatten();
        let is_repeat = |kept: &&ClaimBy| {
            matches!(kept.claim.want, Want::Is(_)) && kept.covers(held) && settles(kept, held)
        };
        let rival = writers().find(|kept| kept.meets(held) && !settles(kept, held) && !settles(held, kept));
        match rival {
            Some(kept) => found.push(kept.against(held)),
            None if held.claim.want.written().is_none() || writers().any(is_repeat) => {}
            None => shelving.places(held).for_each(|shelf| shelves.entry(shelf).or_default().push(held)),
        }
    }
}

fn compare_members<'a>(rivals: &[&ClaimBy<'a>], shelving: &Shelving<'a>, found: &mut Vec<Conflict>) {
    /// Testing this many is quicker than a search.
    const FEW_MEMBERS: usize = 4;
    let mut shelves: HashMap<Shelf, BTreeMap<&str, Vec<&ClaimBy>>> = HashMap::new();
    for held in rivals {
        let Want::Includes(member) = &held.claim.want else { continue };
        for shelf in shelving.places(held) {
            shelves.entry(shelf).or_default().entry(member).or_default().push(held);
        }
    }
    let shelves: HashMap<_, _> = shelves
        .into_iter()
        .map(|(shelf, members)| (shelf, (Vec::from_iter(members), Search::default())))
        .collect();
    for held in rivals {
        let Want::Excludes { prefix, pattern, test } = &held.claim.want else { continue };
        let mut candidates = Vec::new();
        for (members, search) in shelving.to_search(held).filter_map(|shelf| shelves.get(&shelf)) {
            let from_prefix = &members[members.partition_point(|(member, _)| *member < &**prefix)..];
            let with_prefix =
                &from_prefix[..from_prefix.partition_point(|(member, _)| member.starts_with(&**prefix))];
            match pattern {
                Some(pattern) if with_prefix.len() > FEW_MEMBERS => {
                    let found = search.candidates(pattern, members.len(), |at| members[at].0.as_bytes());
                    candidates.extend(found.into_iter().map(|at| &members[at]));
                }
                _ => candidates.extend(with_prefix),
            }
        }
        let mut wanted =
            candidates.iter().filter(|(member, _)| test(member)).flat_map(|(_, holders)| holders);
        found.extend(wanted.find(|rival| rival.meets(held)).map(|rival| rival.against(held)));
    }
}

/// Whatever must exist needs each folder above it to be neither absent nor a file.
fn compare_with_folders(held: &[ClaimBy], found: &mut Vec<Conflict>) {
    let (absent, file) = (Value::from("absent"), Value::from("file"));
    let kinds =
        || held.iter().filter(|held| held.claim.object.kind == Object::PATH && held.claim.aspect == KIND);
    let blocked: HashMap<Cow<str>, &ClaimBy> = kinds()
        .filter(|held| held.claim.want.written().is_some_and(|kind| *kind == absent || *kind == file))
        .map(|held| (paths::key(&held.claim.object.name), held))
        .collect();
    for held in kinds().filter(|held| !held.claim.want.accepts(&absent)) {
        let mut blockers =
            scalars::ancestors(&held.claim.object.name).filter_map(|folder| blocked.get(&paths::key(folder)));
        found.extend(blockers.find(|blocker| blocker.meets(held)).map(|blocker| blocker.against(held)));
    }
}
