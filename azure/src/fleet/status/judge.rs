//! One machine's state under one assignment. Only fresh evidence for the current package is a pass.

use std::sync::Arc;
use std::time::Duration;

use azure_core::time::{OffsetDateTime, to_rfc3339};
use dscc_emitters::{Binding, MachineKind, Verdict};
use dscc_model::azure::Mode;
use dscc_model::text::{count, join, shorten};

use super::findings::Evidence;
use super::guests::{Guest, Orders};
use super::policy::Deployed;
use super::{Catalog, Standing, State};
use crate::inventory::{Host, Readiness, why_exempt};

/// How far ahead of ours a report's clock may be.
pub const CLOCK_TOLERANCE: Duration = Duration::from_secs(15 * 60);
const UNREACHABLE: &str =
    "its agent may not reach Azure (on a private network, tag the machine EnablePrivateNetworkGC=TRUE)";

/// A healthy machine's mode can be blank for hours. Its report is evidence all the same, and would show drift.
pub(super) const MODE_NOT_GIVEN: &str = "Azure does not say yet which mode it is in";

/// A state, and its cause.
type Ruling = (State, String);

/// Ends the checks with this ruling.
fn ruled(state: State, cause: impl Into<String>) -> Result<(), Ruling> {
    Err((state, cause.into()))
}

pub(super) struct Case<'a> {
    pub binding: &'a Binding,
    pub catalog: &'a Arc<Catalog>,
    pub deployed: &'a Deployed,
    pub host: &'a Host,
    pub readiness: Readiness,
    pub now: OffsetDateTime,
    pub max_age: Duration,
}

impl Case<'_> {
    /// `None` for a Flexible scale set, whose members report as machines of their own.
    pub fn judge(&self, verdict: Verdict, guest: Option<Guest>) -> Option<Standing> {
        if self.host.machine.kind == MachineKind::ScaleSet && self.readiness == Readiness::default() {
            return None;
        }
        let reported = guest.as_ref().and_then(Guest::report_time);
        let current = self.check_selection(verdict).and_then(|()| {
            let guest = guest.ok_or_else(|| self.unassigned())?;
            self.check_orders(&guest.orders)?;
            self.check_report(&guest, reported)?;
            Ok(guest)
        });
        let is_complete = current.as_ref().is_ok_and(|guest| guest.evidence.gap.is_none());
        let (state, cause, evidence) = match current {
            Ok(guest) => {
                let (state, cause) = outcome(&guest);
                let lacks_mode = self.binding.mode.enforces() && guest.orders.assignment_type.is_none();
                let cause = cause.or(lacks_mode.then_some(MODE_NOT_GIVEN));
                (state, cause.map(str::to_owned), guest.evidence)
            }
            Err((state, cause)) => (state, Some(cause), Evidence::default()),
        };
        Some(Standing {
            assignment: self.deployed.name.clone(),
            state,
            cause,
            reported: reported.map(|time| to_rfc3339(&time.truncate_to_second())),
            policy_state: self.policy_state().cloned(),
            rules: evidence.findings,
            not_applicable: evidence.not_applicable,
            is_complete,
            catalog: self.catalog.clone(),
            waived: evidence.waived,
            corrected: evidence.corrected,
        })
    }

    fn policy_state(&self) -> Option<&Arc<str>> {
        self.deployed.states.get(self.host.machine.id.folded())
    }

    fn check_selection(&self, verdict: Verdict) -> Result<(), Ruling> {
        match (verdict, self.deployed.mode) {
            (Verdict::Exempt { reason, until }, _) => ruled(State::Exempt, why_exempt(reason, until)),
            (Verdict::Unknown { reason }, _) => {
                ruled(State::Unknown, format!("it may or may not be selected: {reason}"))
            }
            (_, Some(mode)) if mode != self.binding.mode => {
                ruled(State::WrongMode, format!("{}; run `dscc deploy`", self.modes(mode.as_str())))
            }
            _ if !self.deployed.exists => ruled(State::Unknown, "the assignment is not deployed"),
            _ => match self.deployed.exemption(&self.host.machine.id) {
                Some(why) => ruled(State::Exempt, format!("{why} (an exemption that is not in the source)")),
                None => Ok(()),
            },
        }
    }

    /// Why a machine has no guest assignment.
    fn unassigned(&self) -> Ruling {
        let machine = &self.host.machine;
        let is_specialized = machine.kind == MachineKind::VirtualMachine
            && !machine.has_linux_profile
            && !machine.has_windows_profile;
        let cause = self.obstacle().unwrap_or_else(|| match self.policy_state() {
            None if is_specialized => {
                "Azure Policy has not evaluated it; it comes from a specialized image, so \
                check that its VM agent runs, then try `--refresh`"
                    .to_owned()
            }
            None => "Azure Policy has not evaluated it; try `--refresh`".to_owned(),
            Some(state) => format!("Azure Policy calls it {state}, but has given it no guest assignment"),
        });
        (State::Unknown, format!("no report: {cause}"))
    }

    /// What is known to stop the agent.
    fn obstacle(&self) -> Option<String> {
        match self.readiness.lacks.first() {
            Some(first) => {
                Some(format!("it lacks {}; {}", join(&self.readiness.lacks, " and "), first.remedy()))
            }
            None if self.host.is_stopped() => Some("it is stopped or disconnected".to_owned()),
            None => None,
        }
    }

    fn modes(&self, actual: &str) -> String {
        format!("its mode is {actual}, not {}", self.binding.mode.as_str())
    }

    /// Whether the machine has been told to run what the source describes.
    fn check_orders(&self, orders: &Orders) -> Result<(), Ruling> {
        let Binding { mode, package_hash, .. } = self.binding;
        let Some((hash, has_parameters)) = orders.hash.as_ref().zip(orders.has_parameters) else {
            return ruled(State::Unknown, "Azure does not say which package and parameters it runs");
        };
        let other_type =
            orders.assignment_type.as_deref().filter(|it| !it.eq_ignore_ascii_case(mode.assignment_type()));
        let remedy = match (self.deployed.is_current, mode.enforces()) {
            (false, _) => "run `dscc deploy`",
            (true, true) => "run `dscc remediate`",
            (true, false) => "wait, and run `dscc deploy` again if it lasts a day",
        };
        if !hash.eq_ignore_ascii_case(package_hash) {
            let undeployed = if self.deployed.is_current { "" } else { ", which is not deployed" };
            let (actual, wanted) = (shorten(hash, 8), shorten(package_hash, 8));
            ruled(State::OldPackage, format!("it has package {actual}, not {wanted}{undeployed}; {remedy}"))
        } else if !has_parameters {
            let remedy = if mode.enforces() { "run `dscc remediate`" } else { "wait" };
            let cause = "it has other parameter values than the source gives";
            ruled(
                State::OldPackage,
                format!("{cause}; run `dscc deploy` if they have changed, or else {remedy}"),
            )
        } else if let Some(kind) = other_type {
            let actual = Mode::ALL.into_iter().find(|it| kind.eq_ignore_ascii_case(it.assignment_type()));
            let remedy = if mode.enforces() { remedy } else { "run `dscc deploy`" };
            ruled(
                State::WrongMode,
                format!("{}; {remedy}", self.modes(actual.map_or(kind, |it| it.as_str()))),
            )
        } else if mode.enforces() && self.host.refuses_changes() {
            ruled(
                State::WrongMode,
                "its tag CustomGuestConfigurationSetPolicy=disable stops every change; remove the tag",
            )
        } else {
            Ok(())
        }
    }

    /// Whether the last report is fresh, and about what the machine has now.
    fn check_report(&self, guest: &Guest, reported: Option<OffsetDateTime>) -> Result<(), Ruling> {
        let is_old = |time: OffsetDateTime| self.now - time > self.max_age;
        let Some(time) = reported else {
            return match (&guest.reported, self.obstacle()) {
                (Some(text), _) => {
                    ruled(State::Unknown, format!("its report is dated {text:?}, which is not a valid time"))
                }
                (None, Some(obstacle)) => ruled(State::Unknown, format!("no report: {obstacle}")),
                (None, None) if self.deployed.since.is_some_and(is_old) => {
                    ruled(State::Unknown, format!("no report: unless it is new, {UNREACHABLE}"))
                }
                (None, None) => ruled(State::Pending, "it has not reported yet"),
            };
        };
        if time - self.now > CLOCK_TOLERANCE {
            ruled(State::Unknown, "its report is dated in the future; check its clock")
        } else if is_old(time) {
            let cause = self.obstacle().unwrap_or_else(|| UNREACHABLE.to_owned());
            ruled(State::Stale, format!("no report for {}: {cause}", age((self.now - time).unsigned_abs())))
        } else if self.host.created.is_some_and(|created| time < created) {
            ruled(State::Pending, "the last report is from an earlier machine of this name")
        } else if guest.evidence.is_of_other_package {
            ruled(
                State::OldPackage,
                "it has been given the current package, but last ran another; wait for its next report",
            )
        } else if self.deployed.since.is_some_and(|since| time < since) {
            ruled(State::Pending, "it has not reported since the last deploy")
        } else if let Some(said) = &guest.evidence.rejection {
            let obstacle = self.obstacle().map(|it| format!("{it}. It said: ")).unwrap_or_default();
            ruled(State::Unknown, format!("its agent could not use the package: {obstacle}{said}"))
        } else if guest.compliant.is_none() {
            ruled(State::Pending, "it has not run its current assignment yet")
        } else {
            Ok(())
        }
    }
}

/// What a current report says. A failed rule outweighs an overall "Compliant".
fn outcome(guest: &Guest) -> (State, Option<&str>) {
    let state = State::of_rules(guest.evidence.findings.iter().map(|finding| finding.status));
    if let Some(gap) = &guest.evidence.gap {
        (State::Unknown, Some(gap))
    } else if state != State::Compliant {
        (state, None)
    } else if guest.compliant == Some(true) {
        (State::Compliant, guest.evidence.applies_nothing.then_some("no rule applies to it"))
    } else {
        (State::Drifted, Some("its report names no rule"))
    }
}

/// Such as "3 hours".
pub fn age(age: Duration) -> String {
    let seconds = age.as_secs();
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= 2 * size).unwrap_or((1, "second"));
    count((seconds / size) as usize, unit)
}
