//! The order that resources run in, and the merging of identical ones.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use dscc_model::{Resource, Trigger, TriggerKind};
use dscc_resources::types::audit_rules::{AuditRules, locks_rules};
use dscc_resources::types::mount::{self, Mount};

use super::instances::Draft;
use super::{Expander, controls};
use crate::{Code, Diagnostic, Location, graph, limits};

/// One draft referring to another.
#[derive(Clone, Copy)]
pub struct Edge {
    to: usize,
    trigger: Option<TriggerKind>,
    at: Location,
}

impl Expander<'_, '_, '_> {
    /// What each draft refers to. A reference to a component is to all in it, and one from a component is
    /// from all in it.
    pub(super) fn edges(&mut self) -> Vec<Vec<Edge>> {
        let mut edges = vec![Vec::new(); self.output.drafts.len()];
        for occurrence in 0..self.output.occurrences.len() {
            let from = self.output.occurrences[occurrence].drafts.clone();
            for (trigger, target) in std::mem::take(&mut self.output.occurrences[occurrence].references) {
                let Ok(ranges) = self.look_up(&target) else {
                    self.output.has_failures = true;
                    continue;
                };
                for to in ranges {
                    self.references += from.len() * to.len();
                    if self.references > limits::REFERENCES {
                        self.halt_at(target.at, limits::REFERENCES, "references between resources");
                        return edges;
                    }
                    for from in &mut edges[from.clone()] {
                        from.extend(to.clone().map(|to| Edge { to, trigger, at: target.at }));
                    }
                }
            }
        }
        edges
    }

    /// The kernel takes no audit rule once they are locked, so the lock goes after the other rules, and a mount goes
    /// after the one that it is in. `None` when there is neither, or when the references ask for another order.
    fn order_for_the_kernel(&self, edges: &[Vec<Edge>]) -> Option<Vec<usize>> {
        let resource = |draft: usize| &self.output.drafts[draft].resource;
        let rules = (0..edges.len()).filter(|draft| AuditRules::is_type_of(resource(*draft)));
        let (locks, others): (Vec<_>, Vec<_>) =
            rules.partition(|draft| locks_rules(&resource(*draft).properties));
        let mounts: Vec<_> = (0..edges.len()).filter(|draft| Mount::is_type_of(resource(*draft))).collect();
        let outer_mounts = mount::prerequisites(
            &mounts.iter().map(|draft| &resource(*draft).properties).collect::<Vec<_>>(),
        );
        if locks.is_empty() && outer_mounts.iter().all(Vec::is_empty) {
            return None;
        }
        // One more node stands for all the others, so that the edges do not multiply.
        let all_others = edges.len();
        let waits_for = |from: usize| -> Vec<usize> {
            let Some(edges) = edges.get(from) else { return others.clone() };
            let is_lock = locks.binary_search(&from).is_ok();
            let outer = mounts.binary_search(&from).into_iter().flat_map(|at| &outer_mounts[at]);
            let implied = outer.map(|at| mounts[*at]).chain(is_lock.then_some(all_others));
            edges.iter().map(|edge| edge.to).chain(implied).collect()
        };
        let mut order = graph::order(all_others + 1, |from| waits_for(from).into_iter());
        order.sorted.retain(|draft| *draft != all_others);
        order.cycles.is_empty().then_some(order.sorted)
    }

    /// The drafts in order; `None` when there is a cycle.
    pub(super) fn order(&mut self, edges: &[Vec<Edge>]) -> Option<Vec<usize>> {
        if let Some(sorted) = self.order_for_the_kernel(edges) {
            return Some(sorted);
        }
        let order = graph::order(edges.len(), |from| edges[from].iter().map(|edge| edge.to));
        for cycle in &order.cycles {
            let id = |draft: &usize| &self.output.drafts[*draft].resource.id;
            let steps = cycle.iter().zip(cycle.iter().cycle().skip(1)).take(graph::SHOWN_STEPS);
            let mut steps = steps.filter_map(|(from, to)| {
                let edge = edges[*from].iter().find(|edge| edge.to == *to)?;
                Some((edge.at, format!("`{}` waits for `{}`", id(from), id(to))))
            });
            let Some((at, label)) = steps.next() else { continue };
            let message = match &cycle[..] {
                [only] => format!("`{}` waits for itself", id(only)),
                _ => format!(
                    "these resources wait for each other: {}",
                    graph::show_cycle(cycle.iter().map(id))
                ),
            };
            let first = Diagnostic::new(Code::DependencyCycle, at, message).label(label);
            let diagnostic = steps.fold(first, |diagnostic, (at, label)| diagnostic.related(at, label));
            self.report(diagnostic.help("remove one of these references"));
        }
        order.cycles.is_empty().then_some(order.sorted)
    }
}

/// Gives each draft its references, by id, and says which drafts are left once identical ones are merged.
///
/// A duplicate merges into the first of its kind if all that it refers to runs before that one. Otherwise it
/// stays, to keep the order that was asked for, and a trigger on it also hears the first, which may well make
/// the change.
pub fn link(drafts: &mut [Draft], edges: &[Vec<Edge>], order: &[usize]) -> Vec<usize> {
    let mut rank = vec![0; drafts.len()];
    order.iter().enumerate().for_each(|(position, draft)| rank[*draft] = position);
    let (mut first, mut survivor): (Vec<_>, Vec<_>) = (0..drafts.len()).map(|draft| (draft, draft)).unzip();
    let mut links = vec![Vec::new(); drafts.len()];
    let mut seen = HashMap::with_capacity(drafts.len());
    for &draft in order {
        let Resource { waiver, late_waivers, .. } = &drafts[draft].resource;
        if waiver.is_none() && late_waivers.is_empty() && !drafts[draft].is_broken {
            first[draft] = *seen.entry(Identity(&drafts[draft].resource)).or_insert(draft);
        }
        let own = || edges[draft].iter().map(|edge| (edge.trigger, survivor[edge.to]));
        let heard = own().filter(|(trigger, _)| trigger.is_some()).map(|(trigger, to)| (trigger, first[to]));
        let mut own: Vec<_> = own().chain(heard).collect();
        let is_in_time = |(trigger, to): &(Option<_>, usize)| {
            rank[*to] + usize::from(trigger.is_some()) <= rank[first[draft]]
        };
        if own.iter().all(is_in_time) {
            survivor[draft] = first[draft];
            own.retain(|(_, to)| *to != first[draft]);
        }
        links[survivor[draft]].append(&mut own);
    }

    controls::pass_to_survivors(drafts, order, &survivor);
    for (draft, mut links) in links.into_iter().enumerate() {
        links.sort_unstable_by_key(|(trigger, to)| (*trigger, rank[*to]));
        links.dedup();
        for (trigger, to) in links {
            let source = drafts[to].resource.id.clone();
            match trigger {
                Some(kind) => drafts[draft].resource.triggers.push(Trigger { kind, source }),
                None => drafts[draft].resource.depends_on.push(source),
            }
        }
    }
    order.iter().copied().filter(|draft| survivor[*draft] == *draft).collect()
}

/// What makes two resources the same, whatever they are called.
struct Identity<'r>(&'r Resource);

impl PartialEq for Identity<'_> {
    fn eq(&self, Self(other): &Self) -> bool {
        let own = self.0;
        (&own.properties, &own.scopes, &own.item_name, &own.window, &own.audit_only, &own.kind)
            == (
                &other.properties,
                &other.scopes,
                &other.item_name,
                &other.window,
                &other.audit_only,
                &other.kind,
            )
    }
}

impl Eq for Identity<'_> {}

impl Hash for Identity<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.exprs().for_each(|expr| expr.hash(state));
    }
}
