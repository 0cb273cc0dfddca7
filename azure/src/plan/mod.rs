//! Compares what a project wants with what Azure holds, and makes up the difference.
//!
//! Planning only reads. [`Plan::apply`] sends the requests that the plan holds, and no others that write.

mod access;
mod apply;
mod change;
mod exemptions;
mod guests;
mod live;
mod packages;
mod policy;
mod preflight;
mod refusal;
mod selection;
mod tasks;

use std::collections::HashSet;

use dscc_emitters::{Binding, Desired};
use dscc_model::azure::{Azure, Scope};
use futures::try_join;

pub use change::{Action, Change, Kind, PackageChange, Plan, Reach, Refused};
pub(crate) use live::last_written;
pub use refusal::{Failure, Refusal};

use self::access::{Enrolment, Revoke};
use self::guests::Guests;
use self::live::{Live, key};
use self::packages::Published;
use self::policy::Planner;
use self::refusal::refuse_if_any;
use self::selection::Selection;
use crate::inventory::Inventory;
use crate::{Client, Hierarchy, PackageAccess, Tenancy};

/// Whether `destroy` also deletes what the project uploaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Packages {
    Keep,
    Delete,
}

/// Plans to make Azure match the source.
pub async fn deploy(client: &Client, azure: &Azure, desired: &Desired) -> Result<Plan, Failure> {
    let tenancy = Tenancy::from(azure);
    let hierarchy = Hierarchy::read(client, &azure.scope).await?;
    refuse_if_any(preflight::placement(azure, desired, &hierarchy))?;

    let bindings = &desired.bindings;
    let assignments: Vec<_> =
        bindings.iter().map(|it| &it.assignment).chain(&desired.prerequisites).collect();
    let scopes = || bindings.iter().map(|binding| &binding.selector.scope);
    let subscriptions = hierarchy.subscriptions(scopes());
    let (live, published, access, inventory, guests) = try_join!(
        async {
            Live::read(client, &tenancy, &hierarchy, live::definitions(client, &tenancy).await?, &assignments)
                .await
        },
        Published::read(client, &tenancy, azure.container_id(), &desired.blobs),
        PackageAccess::read(client, azure),
        Inventory::read(client, &hierarchy, scopes()),
        Guests::read(client, &subscriptions),
    )?;

    let mut plan = Plan::new(tenancy);
    let selection = Selection::of(&inventory, azure, bindings, &mut plan);
    let (mut refusals, unregistered, stale) = try_join!(
        preflight::missing_scopes(client, bindings, &live, &inventory),
        preflight::unregistered_providers(client, bindings, &selection),
        guests.stale(client, bindings, &live, &inventory),
    )?;
    refusals.extend(unregistered);
    refusals.extend(preflight::capacity(desired, &assignments, &live));

    published.plan(&mut plan, &mut refusals);
    plan_policy(&live, Some(desired), &selection, &mut plan, &mut refusals);
    selection::note_prerequisites(&desired.prerequisites, &live, &inventory, &mut plan);
    stale.into_iter().for_each(|guest| guest.plan(&mut plan));
    guests.note_lookalikes(bindings, &live, &selection, &inventory, &mut plan);
    let grant = desired.reader().filter(|_| !bindings.is_empty());
    Enrolment {
        azure,
        grant,
        access: &access,
        inventory: &inventory,
        selection: &selection,
        revoke: Revoke::Unneeded,
    }
    .plan(&mut plan, &mut refusals)
    .await;
    let mut abandoned = live.containers();
    abandoned.remove(&azure.container_id());
    if let Some(cause) = plan.trust_failure.clone().filter(|_| !abandoned.is_empty()) {
        refusals.push(Refusal::MoveWithoutTrust { cause });
    }
    access::abandon(client, &abandoned, "the project has left that container", &mut plan).await?;
    refuse_if_any(refusals)?;
    Ok(plan.sorted())
}

/// Plans to remove all that a project owns. It needs no source, though a known `container` is searched too.
pub async fn destroy(
    client: &Client,
    tenancy: Tenancy,
    container: Option<Scope>,
    packages: Packages,
) -> Result<Plan, Failure> {
    let (hierarchy, definitions) =
        try_join!(Hierarchy::read(client, &tenancy.scope), live::definitions(client, &tenancy))?;
    let live = Live::read(client, &tenancy, &hierarchy, definitions, &[]).await?;
    let (mut plan, mut refusals) = (Plan::new(tenancy), Vec::new());
    plan_policy(&live, None, &Selection::default(), &mut plan, &mut refusals);
    refuse_if_any(refusals)?;

    let mut containers = live.containers();
    containers.extend(container);
    access::abandon(client, &containers, DESTROYED, &mut plan).await?;
    if packages == Packages::Delete {
        for container in &containers {
            packages::purge(client, container, &live, &mut plan).await?;
        }
    }
    if plan.changes.is_empty() && plan.notes.is_empty() {
        plan.notes.push("Nothing at that scope has this project's mark.".to_owned());
    }
    Ok(plan.sorted())
}

/// Plans package access alone, for the assignments that are deployed.
pub async fn enroll(client: &Client, azure: &Azure, desired: &Desired) -> Result<Plan, Failure> {
    let tenancy = Tenancy::from(azure);
    let (hierarchy, definitions, access) = try_join!(
        Hierarchy::read(client, &azure.scope),
        live::definitions(client, &tenancy),
        PackageAccess::read(client, azure),
    )?;
    let live: HashSet<String> = definitions.ours().map(|(_, mark)| key(&mark.assignment_id)).collect();
    let (deployed, waiting): (Vec<&Binding>, Vec<&Binding>) =
        desired.bindings.iter().partition(|binding| live.contains(&key(&binding.assignment.id)));
    if deployed.is_empty() {
        return Err(Failure::Refused(vec![Refusal::NotDeployed { project: tenancy.project }]));
    }
    let inventory = Inventory::read(client, &hierarchy, deployed.iter().map(|it| &it.selector.scope)).await?;

    let (mut plan, mut refusals) = (Plan::new(tenancy), Vec::new());
    plan.notes.extend(
        waiting.iter().map(|it| format!("The assignment `{}` is left out until it is deployed.", it.name)),
    );
    let selection = Selection::of(&inventory, azure, deployed, &mut plan);
    let grant = desired.reader();
    Enrolment {
        azure,
        grant,
        access: &access,
        inventory: &inventory,
        selection: &selection,
        revoke: Revoke::Untrusted,
    }
    .plan(&mut plan, &mut refusals)
    .await;
    refuse_if_any(refusals)?;
    Ok(plan.sorted())
}

const DESTROYED: &str = "the project is destroyed";

/// Plans every policy object. With nothing `desired`, all of the project's go.
fn plan_policy(
    live: &Live,
    desired: Option<&Desired>,
    selection: &Selection,
    plan: &mut Plan,
    refusals: &mut Vec<Refusal>,
) {
    let why_removed = if desired.is_some() { "it is no longer in the source" } else { DESTROYED };
    let mut planner = Planner { live, plan, refusals, why_removed, accounted: HashSet::new() };
    let mut planned = desired.map(|it| planner.bindings(&it.bindings, &it.prerequisites)).unwrap_or_default();
    planner.exemptions(&mut planned);
    planner.roles(&mut planned);
    planner.tasks(&planned, selection);
    planner.remove_the_rest();
    planner.note_neighbours(&planned);
}
