//! Checks what Resource Graph says of a machine against the machine itself.
//!
//! Resource Graph lags, and leaves out rows without saying so. That is no ground for taking anything away.

use std::collections::BTreeSet;

use dscc_emitters::MachineKind;
use dscc_model::azure::Scope;
use futures::future::try_join_all;

use super::{Host, Inventory};
use crate::transport::api;
use crate::{Client, Error, Hierarchy, Result};

enum Answer {
    Present(Box<Host>),
    Gone,
    Refused(String),
}

impl Inventory {
    /// Reads each of these machines from Resource Manager. Afterwards, one of them that the inventory lacks is
    /// gone, unless [`Self::doubt`] says otherwise. Ids that are not machines' are passed over.
    pub(crate) async fn confirm(
        &mut self,
        client: &Client,
        hierarchy: &Hierarchy,
        ids: &BTreeSet<Scope>,
    ) -> Result<()> {
        let machines = ids.iter().filter_map(|id| Some((id, kind_of(id)?)));
        let reads = machines.map(async |(id, kind)| Result::Ok((id, read(client, id, kind).await?)));
        let (mut fresh, mut outdated) = (Vec::new(), BTreeSet::new());
        for (id, answer) in try_join_all(reads).await? {
            match answer {
                Answer::Present(mut host) => {
                    host.place_in(hierarchy);
                    // Only Resource Graph says these without further requests.
                    if let Some(indexed) = self.get(id) {
                        host.running = host.running.or(indexed.running);
                        host.extension = indexed.extension;
                    }
                    fresh.push(*host);
                    outdated.insert(id);
                }
                Answer::Gone => drop(outdated.insert(id)),
                Answer::Refused(why) => drop(self.unconfirmed.insert(id.clone(), why)),
            }
        }
        self.hosts.retain(|host| !outdated.contains(&host.machine.id));
        self.hosts.extend(fresh);
        self.hosts.sort_by(|a, b| a.machine.id.cmp(&b.machine.id));
        Ok(())
    }

    /// Why a machine could not be confirmed, if it could not.
    pub(crate) fn doubt(&self, id: &Scope) -> Option<&str> {
        self.unconfirmed.get(id).map(String::as_str)
    }
}

pub(crate) fn kind_of(id: &Scope) -> Option<MachineKind> {
    MachineKind::ALL.into_iter().find(|kind| id.is_a(kind.resource_type()))
}

async fn read(client: &Client, id: &Scope, kind: MachineKind) -> Result<Answer> {
    let version = if kind == MachineKind::Arc { api::ARC_MACHINES } else { api::VIRTUAL_MACHINES };
    match client.get(id.as_str(), version).await {
        Ok(None) => Ok(Answer::Gone),
        Ok(Some(json)) => Ok(match Host::from_json(&json) {
            Some(host) => Answer::Present(Box::new(host)),
            None => Answer::Refused("Azure's reply does not describe a machine".to_owned()),
        }),
        Err(Error::Forbidden { .. }) => Ok(Answer::Refused(format!("dscc lacks the Reader role on {id}"))),
        Err(error) if error.is_refusal() => Ok(Answer::Refused(error.to_string())),
        Err(error) => Err(error),
    }
}
