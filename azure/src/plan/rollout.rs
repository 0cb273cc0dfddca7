//! Plans remediation tasks, which are what make an enforcing assignment reach machines that already exist.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use azure_core::time::{Duration, OffsetDateTime};
use dscc_emitters::{Binding, Remediation};
use dscc_model::azure::{Mode, Scope, ScopeKind, digest};
use dscc_model::text::count;
use futures::future::try_join_all;
use serde_json::json;

use super::change::{Action, Kind, Plan, PlannedTask};
use super::guests::{Guests, Standing};
use super::halt;
use super::live::Live;
use super::planner::{PlannedAssignment, has_expired, live_label};
use super::selection::Selection;
use super::step::{Goal, Operation, Phase};
use super::task::Task;
use crate::hierarchy::{folded, root_of, scope_of};
use crate::inventory::{Host, Inventory};
use crate::{Client, Result};

/// Azure forgets a task 60 days after its last change. Later than this, a missing task has probably run.
const REMEMBERED: Duration = Duration::days(59);

/// How fast `dscc remediate` goes, and when it halts.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    /// How many machines each task works on at once.
    pub parallel: u8,
    /// The percentage of an assignment's machines that may fail.
    pub max_failures: u8,
    /// Whether to go on with a rollout that was halted. Only a user's own `dscc remediate` does.
    pub resumes: bool,
}

pub(super) struct Rollout<'a> {
    pub client: &'a Client,
    pub live: &'a Live,
    pub inventory: &'a Inventory,
    pub selection: &'a Selection<'a>,
    pub guests: &'a Guests,
    /// The subscriptions in which no task can run.
    pub closed: &'a BTreeSet<Scope>,
    /// Only `dscc remediate` has one.
    pub pace: Option<Pace>,
}

/// What one task covers: one definition of one assignment, in one subscription or resource group.
struct Target<'a> {
    planned: &'a PlannedAssignment<'a>,
    remediation: &'a Remediation,
    scope: Scope,
    /// Those that Azure holds for it, whoever started them, the latest last.
    tasks: Vec<&'a Task>,
}

#[derive(Default)]
struct Decision<'a> {
    /// Why to start a task, if there is a reason.
    reason: Option<String>,
    /// When not empty, each gets a task of its own, and the others are left as they are.
    only: Vec<&'a Host>,
    /// Machines that need a task, and on which it would fail.
    stopped: Vec<&'a Host>,
    /// Machines whose guest assignments Azure would not show, each with its reason.
    unreadable: Vec<(&'a Host, String)>,
}

impl Decision<'_> {
    fn start(reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::default() }
    }
}

impl<'a> Rollout<'a> {
    pub async fn plan(&self, planned: &'a [PlannedAssignment<'a>], plan: &mut Plan) -> Result<()> {
        let targets: Vec<Target> = planned.iter().flat_map(|one| self.targets(one)).collect();
        let decisions = try_join_all(targets.iter().map(|target| self.decide(target))).await?;
        let mut stopped = BTreeMap::new();
        let mut handled = HashSet::new();
        let halted = self.halted(planned, &targets);
        for (target, mut decision) in targets.iter().zip(decisions) {
            if halted.contains(&*target.planned.assignment.id) && decision.reason.take().is_some() {
                plan.leave(
                    format!("create remediation {}", target.name()),
                    "its rollout was halted, and a deploy does not resume it; change the package or its \
                     parameters, or run `dscc remediate` to go on",
                );
            }
            stopped.extend(decision.stopped.iter().map(|host| (&host.machine.id, &host.machine.name)));
            for (host, why) in &decision.unreadable {
                let what = format!("check guest assignment {}: {}", target.planned.label, host.machine.name);
                plan.leave(what, why.replace('\n', " "));
            }
            handled.extend(target.tasks.iter().map(|task| &task.id));
            self.plan_target(target, decision, plan);
        }
        for name in stopped.into_values() {
            plan.leave(
                format!("remediate {name}"),
                "the machine is stopped; start it, then run `dscc remediate`",
            );
        }
        // A kept assignment's other tasks are in subscriptions that hold no selected machine just now.
        let unchanged = planned.iter().filter(|one| !one.needs_rollout && !one.selection_changes);
        let unchanged: HashSet<String> = unchanged.map(|one| folded(&one.assignment.id)).collect();
        let is_left = |task: &&Task| !handled.contains(&task.id) && !unchanged.contains(&task.assignment());
        remove_tasks(self.live.tasks.ours().filter(is_left), self.live, plan);
        Ok(())
    }

    /// The ids of the assignments whose rollouts were halted, and must stay so.
    fn halted(&self, planned: &'a [PlannedAssignment<'a>], targets: &[Target<'a>]) -> HashSet<&'a str> {
        if self.pace.is_some_and(|pace| pace.resumes) {
            return HashSet::new();
        }
        let is_halted = |one: &&PlannedAssignment| {
            let own = targets.iter().filter(|it| it.planned.assignment.id == one.assignment.id);
            let histories = own.map(|it| (&it.scope, it.ours().collect::<Vec<&Task>>()));
            one.kept.is_some() && one.binding.is_some_and(|binding| halt::is_halted(binding, histories))
        };
        planned.iter().filter(is_halted).map(|one| &*one.assignment.id).collect()
    }

    fn targets(&self, planned: &'a PlannedAssignment<'a>) -> Vec<Target<'a>> {
        let assignment = planned.assignment;
        // At a management group Azure does not look for machines first, so a new assignment's task finds none.
        let scopes = match assignment.scope.kind() {
            ScopeKind::ManagementGroup => self.selection.subscriptions(&assignment.scope),
            _ => [assignment.scope.clone()].into(),
        };
        let mut targets = Vec::new();
        for remediation in &assignment.remediations {
            for scope in scopes.iter().filter(|scope| !self.closed.contains(&root_of(scope))) {
                let mut tasks: Vec<&Task> = self.live.tasks.of(&assignment.id).iter().collect();
                tasks.retain(|task| {
                    task.is_for(remediation.reference_id.as_deref())
                        && scope.contains(&task.scope) == Some(true)
                });
                tasks.sort_by_key(|task| &task.created);
                targets.push(Target { planned, remediation, scope: scope.clone(), tasks });
            }
        }
        targets
    }

    async fn decide(&self, target: &Target<'a>) -> Result<Decision<'a>> {
        let Target { planned, remediation, .. } = target;
        let first = format!("machines that already exist need it (the task stops at {})", remediation.limit);
        let last = target.ours().last();
        if planned.needs_rollout {
            let reason = if last.is_some() { "machines must be brought up to date" } else { &first };
            return Ok(Decision::start(reason));
        }
        if target.ours().any(Task::is_active) {
            return Ok(match planned.selection_changes {
                true => Decision::start("the running task began before the assignment changed"),
                false => Decision::default(),
            });
        }
        let mut decision = match last {
            Some(last) => self.judge_last_task(last, remediation.limit).await?,
            None if self.is_forgotten(planned) => Decision::default(),
            None => Decision::start(first),
        };
        match planned.binding {
            Some(binding) => self.judge_machines(binding, target, &mut decision).await?,
            None if self.pace.is_some() => self.judge_prerequisites(target, &mut decision),
            None => {}
        }
        Ok(decision)
    }

    fn is_forgotten(&self, planned: &PlannedAssignment) -> bool {
        let written = planned.kept.and_then(|it| self.live.last_written(it));
        written.is_some_and(|written| OffsetDateTime::now_utc() - written > REMEMBERED)
    }

    /// Those of `hosts` that a task can reach. It passes over any that somebody else has exempted in Azure.
    fn reachable(&self, target: &Target, hosts: impl Iterator<Item = &'a Host>) -> Vec<&'a Host> {
        let assignment = &target.planned.assignment.id;
        let exemptions = self.live.exemptions.foreign();
        let exempt: Vec<Scope> = exemptions
            .filter(|it| it.refers_to("policyAssignmentId", assignment) && !has_expired(&it.json))
            .filter_map(|it| scope_of(&it.id))
            .collect();
        let is_in = |host: &Host, scope| host.machine.is_in(scope) == Some(true);
        hosts.filter(|host| is_in(host, &target.scope) && !exempt.iter().any(|it| is_in(host, it))).collect()
    }

    /// Whether a task that has ended left something that another could do.
    async fn judge_last_task(&self, task: &Task, limit: u32) -> Result<Decision<'a>> {
        let [_, _, failures] = task.counts();
        if task.state_is("Canceled") {
            return Ok(Decision::start("the last task was cancelled"));
        }
        if let Some(old) = task.properties.resource_count.filter(|old| i64::from(*old) != i64::from(limit)) {
            return Ok(Decision::start(format!("its limit changes from {old} to {limit} machines")));
        }
        if failures == 0 {
            let why = task.properties.status_message.as_deref().unwrap_or("no reason given");
            return Ok(match task.state_is("Failed") {
                true => Decision::start(format!("the last task failed: {why}")),
                false => Decision::default(),
            });
        }
        let failed = match task.failed_machines(self.client).await {
            Err(error) if error.is_refusal() => Vec::new(),
            other => other?,
        };
        let mut decision = Decision::default();
        if failed.is_empty() {
            // Azure does not say which they were. Stopped machines may account for them all.
            let hosts = self.inventory.hosts().iter();
            let stopped: Vec<_> =
                hosts.filter(|it| it.is_stopped() && it.machine.is_in(&task.scope) == Some(true)).collect();
            if stopped.len() >= failures {
                decision.stopped = stopped;
            } else {
                decision.reason = Some(format!("the last task failed on {failures} of its machines"));
            }
        }
        for machine in failed {
            // One that has since been deleted needs nothing.
            let Some(host) = Scope::parse(&machine.id).ok().and_then(|id| self.inventory.get(&id)) else {
                continue;
            };
            if host.is_stopped() {
                decision.stopped.push(host);
            } else if decision.reason.is_none() {
                let (name, error) = (&host.machine.name, machine.error.trim_end_matches('.'));
                decision.reason = Some(format!(
                    "the last task failed on {failures} of its machines, such as {name} ({error})"
                ));
            }
        }
        Ok(decision)
    }

    /// Azure can put a machine back to auditing, or to an old package, long after a task succeeded.
    async fn judge_machines(
        &self,
        binding: &'a Binding,
        target: &Target<'a>,
        decision: &mut Decision<'a>,
    ) -> Result<()> {
        let hosts = self.reachable(target, self.selection.machines(binding, &target.scope).iter().copied());
        let reads =
            hosts.iter().map(async |host| match self.guests.standing(self.client, binding, host).await {
                Err(error) if error.is_refusal() => Ok(Err(error.to_string())),
                other => other.map(Ok),
            });
        let mut standings = Vec::new();
        for (&host, read) in hosts.iter().zip(try_join_all(reads).await?) {
            // It may have drifted, so that is the safe thing to assume.
            standings.push(read.unwrap_or_else(|why| {
                decision.unreadable.push((host, why));
                Standing::Drifted
            }));
        }
        let failed_while_stopped: HashSet<&Scope> =
            decision.stopped.iter().map(|host| &host.machine.id).collect();
        let mut wanting = BTreeMap::<&str, Vec<&Host>>::new();
        for (&host, standing) in hosts.iter().zip(&standings) {
            let fault = match standing {
                Standing::Current | Standing::Drifted => continue,
                _ if failed_while_stopped.contains(&host.machine.id) => continue,
                Standing::Unassigned => "without the assignment",
                Standing::WrongMode => "in another mode",
                Standing::OldPackage => "on another package",
                Standing::OldParameters => "with other parameters",
            };
            wanting.entry(fault).or_default().push(host);
        }
        if !wanting.is_empty() {
            let describe = |(fault, hosts): (&&str, &Vec<&Host>)| {
                format!("{} {fault}, such as {}", count(hosts.len(), "machine"), hosts[0].machine.name)
            };
            let faults = wanting.iter().map(describe).collect::<Vec<_>>().join("; ");
            decision.reason.get_or_insert(format!("Azure has {faults}"));
        }
        // A task for the whole scope would also set again the machines that were set once and have drifted.
        if binding.mode == Mode::ApplyOnce && standings.contains(&Standing::Drifted) {
            decision.only = wanting.into_values().flatten().collect();
            if decision.only.is_empty() {
                decision.reason = None;
            }
        }
        Ok(())
    }

    /// A deploy does not ask this: Microsoft's initiative passes over some images, and no plan would be empty.
    fn judge_prerequisites(&self, target: &Target, decision: &mut Decision<'a>) {
        let lacking = self.selection.selected.values().copied().filter(|it| it.lacks_prerequisites());
        for host in self.reachable(target, lacking) {
            if host.is_stopped() {
                decision.stopped.push(host);
            } else {
                decision.reason.get_or_insert_with(|| {
                    format!("{} lacks an identity or the extension", host.machine.name)
                });
            }
        }
    }

    fn plan_target(&self, target: &Target, decision: Decision, plan: &mut Plan) {
        let Target { planned, remediation, scope, .. } = target;
        let assignment = &planned.assignment.id;
        let name = target.name();
        // Stopped machines fail the prerequisites as a matter of course, which is no bad rollout.
        let rollout = planned.binding.map(|binding| binding.name.clone());
        let to_follow =
            |name: &str, id: &str| PlannedTask { name: name.into(), id: id.into(), rollout: rollout.clone() };
        let (running, ended): (Vec<&Task>, Vec<&Task>) = target.ours().partition(|task| task.is_active());
        let Some(reason) = decision.reason else {
            return plan.tasks.extend(running.iter().map(|task| to_follow(&name, &task.id)));
        };
        remove_tasks(running.into_iter(), self.live, plan);
        if let Some(rival) =
            target.tasks.iter().find(|it| !it.is_ours() && it.is_active() && it.scope == *scope)
        {
            let why = format!(
                "somebody else's task is running ({}); run `dscc remediate` when it has ended",
                rival.id
            );
            return plan.leave(format!("create remediation {name}"), why);
        }

        // A lock may keep an old task's record, so the name must differ from them all.
        let body = planned.assignment.body.to_string();
        let unique =
            digest(&[&*body].into_iter().chain(target.ours().map(|task| &*task.id)).collect::<Vec<_>>());
        let machines =
            decision.only.iter().map(|host| (format!("{name}: {}", host.machine.name), &host.machine.id));
        let starts: Vec<_> =
            if decision.only.is_empty() { vec![(name.clone(), scope)] } else { machines.collect() };
        let mut ended = ended.into_iter();
        let suffix = planned.binding.map(halt::content_suffix).unwrap_or_default();
        for (name, scope) in starts {
            let mut request = remediation.request(scope, &unique);
            request.id.push_str(&suffix);
            if let Some(pace) = self.pace {
                request.body["properties"]["parallelDeployments"] = pace.parallel.into();
                if rollout.is_some() {
                    request.body["properties"]["failureThreshold"] =
                        json!({ "percentage": f64::from(pace.max_failures) / 100.0 });
                }
            }
            plan.tasks.push(to_follow(&name, &request.id));
            let change = plan.add(Action::Create, Kind::Remediation, name, &request.id).because(&reason);
            // To a reader this starts a task. That the last one's record goes is housekeeping.
            for task in ended.by_ref() {
                change.step(Phase::StopTasks, Operation::RemoveTask { id: task.id.clone(), active: false });
            }
            change
                .step(Phase::StartTasks, Operation::StartTask { id: request.id, body: request.body })
                .needs([
                    Goal::assigned(assignment),
                    Goal::authorized(assignment),
                    Goal::tasks_stopped(assignment, scope),
                ]);
        }
    }
}

impl<'a> Target<'a> {
    fn ours(&self) -> impl Iterator<Item = &'a Task> {
        self.tasks.iter().copied().filter(|task| task.is_ours())
    }

    fn name(&self) -> String {
        let is_in_group = self.planned.assignment.scope.kind() == ScopeKind::ManagementGroup;
        let parts = [
            Some(&*self.planned.label),
            self.remediation.reference_id.as_deref(),
            is_in_group.then(|| self.scope.name()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(": ")
    }
}

pub(super) fn remove_tasks<'a>(tasks: impl Iterator<Item = &'a Task>, live: &Live, plan: &mut Plan) {
    for task in tasks {
        let (assignment, active) = (task.assignment(), task.is_active());
        let change = plan.add(Action::Delete, Kind::Remediation, live_label(live, &assignment), &task.id);
        change.because("its assignment is being changed or deleted").is_tidying = !active;
        let step = change.step(Phase::StopTasks, Operation::RemoveTask { id: task.id.clone(), active });
        step.serves(Goal::cleared(&assignment));
        if active {
            step.serves(Goal::tasks_stopped(&assignment, &task.scope));
        }
    }
}
