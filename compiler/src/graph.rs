//! Ordering things that wait for each other, without recursion.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Order {
    /// Each node after all that it waits for, and otherwise as early as its number allows.
    pub sorted: Vec<usize>,
    /// In each, a node waits for the next, and the last for the first, which is the lowest. Nodes that are in
    /// a cycle or wait for one are not among `sorted`.
    pub cycles: Vec<Vec<usize>>,
}

/// `waits_for(node)` gives the nodes that must come before it.
pub fn order<I: Iterator<Item = usize>>(count: usize, waits_for: impl Fn(usize) -> I) -> Order {
    let mut waiting = vec![0usize; count];
    let mut followers = vec![Vec::new(); count];
    for (node, waiting) in waiting.iter_mut().enumerate() {
        for earlier in waits_for(node) {
            *waiting += 1;
            followers[earlier].push(node);
        }
    }
    let mut ready: BinaryHeap<_> = (0..count).filter(|node| waiting[*node] == 0).map(Reverse).collect();
    let mut sorted = Vec::with_capacity(count);
    while let Some(Reverse(node)) = ready.pop() {
        sorted.push(node);
        for &follower in &followers[node] {
            waiting[follower] -= 1;
            if waiting[follower] == 0 {
                ready.push(Reverse(follower));
            }
        }
    }

    // Each node that is left waits for another that is left, so following those leads into a cycle.
    let mut cycles = Vec::new();
    let mut is_visited = vec![false; count];
    for start in (0..count).filter(|node| waiting[*node] > 0) {
        let (mut path, mut next) = (Vec::new(), Some(start));
        while let Some(node) = next.filter(|node| !is_visited[*node]) {
            is_visited[node] = true;
            path.push(node);
            next = waits_for(node).find(|earlier| waiting[*earlier] > 0);
        }
        if let Some(entry) = path.iter().position(|node| Some(*node) == next) {
            let mut cycle = path.split_off(entry);
            let lowest = (0..cycle.len()).min_by_key(|at| cycle[*at]).unwrap_or(0);
            cycle.rotate_left(lowest);
            cycles.push(cycle);
        }
    }
    Order { sorted, cycles }
}

/// How many steps of a cycle a diagnostic shows.
pub const SHOWN_STEPS: usize = 8;

/// `a → b → a`, with the middle of a long cycle left out.
pub fn show_cycle<T: ToString>(mut names: impl ExactSizeIterator<Item = T>) -> String {
    let mut shown: Vec<_> = names.by_ref().take(SHOWN_STEPS).map(|name| name.to_string()).collect();
    if names.len() > 0 {
        shown.push(format!("({} more)", names.len()));
    }
    shown.extend(shown.first().cloned());
    shown.join(" → ")
}
