//! Plans the container and the packages in it.

use dscc_emitters::Blob;
use dscc_model::azure::Scope;
use futures::future::try_join_all;

use super::change::{Operation, Stage};
use super::{Action, Kind, Plan, Refusal};
use crate::storage::{Container, Properties, Stored};
use crate::{Client, Result, Tenancy};

/// What a container holds of the packages that a project needs.
pub(super) struct Published<'a> {
    id: Scope,
    properties: Option<Properties>,
    blobs: Vec<(&'a Blob, Stored)>,
}

impl<'a> Published<'a> {
    pub async fn read(client: &Client, tenancy: &Tenancy, id: Scope, blobs: &'a [Blob]) -> Result<Self> {
        let container = Container::open(client, &id, tenancy)?;
        let properties = if blobs.is_empty() { None } else { container.properties().await? };
        let checks = blobs.iter().map(async |blob| match properties {
            Some(_) => Result::Ok((blob, container.check(&blob.name, &blob.bytes).await?)),
            None => Ok((blob, Stored::Missing)),
        });
        let blobs = try_join_all(checks).await?;
        Ok(Self { id, properties, blobs })
    }

    pub fn plan(self, plan: &mut Plan, refusals: &mut Vec<Refusal>) {
        let container = || self.id.clone();
        match self.properties {
            None if !self.blobs.is_empty() => {
                plan.add(Action::Create, Kind::Container, self.id.name(), self.id.as_str())
                    .step(Stage::CreateContainer, Operation::CreateContainer { container: container() });
            }
            Some(Properties { public: true, .. }) => {
                refusals.push(Refusal::PublicContainer { container: container() })
            }
            _ => {}
        }
        for (blob, stored) in self.blobs {
            match stored {
                Stored::Missing => {
                    plan.add(Action::Create, Kind::Package, &blob.name, &blob.url).step(
                        Stage::Upload,
                        Operation::Upload { container: container(), blob: blob.clone() },
                    );
                }
                Stored::Altered => refusals.push(Refusal::AlteredBlob { name: blob.name.clone() }),
                Stored::Intact => {}
            }
        }
    }
}

/// Plans to delete the packages that the project uploaded, and a container that it made and that is then empty.
pub(super) async fn purge(client: &Client, id: &Scope, plan: &mut Plan) -> Result<()> {
    let container = Container::open(client, id, &plan.tenancy)?;
    let Some(properties) = container.properties().await? else { return Ok(()) };
    let (ours, foreign): (Vec<_>, Vec<_>) = container.list().await?.into_iter().partition(|blob| blob.ours);
    for blob in ours {
        plan.add(Action::Delete, Kind::Package, &blob.name, &format!("{id}/{}", blob.name))
            .step(Stage::DeletePackages, Operation::DeletePackage { container: id.clone(), name: blob.name });
    }
    if properties.ours && foreign.is_empty() {
        plan.add(Action::Delete, Kind::Container, id.name(), id.as_str())
            .step(Stage::DeleteContainer, Operation::DeleteContainer { container: id.clone() });
    } else {
        let why =
            if properties.ours { "it holds other people's blobs" } else { "this project did not make it" };
        plan.notes.push(format!("The container {} is kept: {why}.", id.name()));
    }
    Ok(())
}
