//! Which rules of a stack PAM can ever run, whatever their modules answer.

use std::collections::BTreeSet;

use super::stack::{Stack, Step};
use crate::types::pam::Rule;

/// The verdicts that a stack may have so far. `None` is before any rule has counted.
type Verdicts = BTreeSet<Option<bool>>;

/// The first of the rules that `is_meant` picks, if PAM runs none of them. A `pam_deny` is there for the case
/// that should not happen, so it need not be reached.
pub(crate) fn unreached(stack: &Stack, is_meant: impl Fn(&Rule) -> bool) -> Option<&Step> {
    let is_meant = |step: &&Step| is_meant(&step.rule) && step.rule.module_name() != "pam_deny.so";
    let first = stack.modules().into_iter().find(is_meant)?;
    let mut reached = Vec::new();
    explore(&stack.steps, stack.ty, &[None].into(), &mut reached);
    if reached.iter().any(is_meant) { None } else { Some(first) }
}

/// Gives the verdicts with which these steps can end.
fn explore<'s>(steps: &'s [Step], ty: &str, start: &Verdicts, reached: &mut Vec<&'s Step>) -> Verdicts {
    let end = steps.len();
    let mut arrivals = vec![Verdicts::new(); end + 1];
    arrivals[0] = start.clone();
    for (index, step) in steps.iter().enumerate() {
        let (verdicts, next) = (std::mem::take(&mut arrivals[index]), index + 1);
        if verdicts.is_empty() {
            continue;
        }
        if step.rule.names_a_file() {
            arrivals[next].extend(explore(&step.substack, ty, &verdicts, reached));
            continue;
        }
        reached.push(step);
        let only = only_result(step, ty);
        for (result, action) in step.rule.control.outcomes() {
            if only.is_some_and(|only| only != result) {
                continue;
            }
            for &verdict in &verdicts {
                let counted = if result == "ignore" {
                    verdict
                } else {
                    Some(verdict != Some(false) && result == "success")
                };
                match action.as_str() {
                    "done" if verdict != Some(false) => arrivals[end].extend([counted]),
                    "ok" | "done" => arrivals[next].extend([counted]),
                    "bad" => arrivals[next].extend([Some(false)]),
                    "die" => arrivals[end].extend([Some(false)]),
                    "reset" => arrivals[next].extend(start),
                    jump => arrivals[end.min(next + jump.parse().unwrap_or(0))].extend([verdict]),
                }
            }
        }
    }
    arrivals.swap_remove(end)
}

/// The answer of a module that always gives the same one.
fn only_result(step: &Step, ty: &str) -> Option<&'static str> {
    match (step.rule.module_name(), ty) {
        _ if !step.is_installed => Some("module_unknown"),
        ("pam_permit.so", _) => Some("success"),
        ("pam_deny.so", "session") => Some("session_err"),
        ("pam_deny.so", "password") => Some("authtok_err"),
        ("pam_deny.so", _) => Some("auth_err"),
        _ => None,
    }
}
