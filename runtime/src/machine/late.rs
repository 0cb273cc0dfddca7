//! The values that only this machine knows, and the conflicts that they bring.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

use dscc_host::{Result, Store, facts};
use dscc_model::{Claimant, Late, Resource, Source, Value};
use dscc_resources::providers::instance::{Instance, Surroundings, is_waived};
use dscc_resources::providers::managed::Managed;

use super::{MachineHost, providers};

impl Late for MachineHost<'_> {
    fn parameter(&self, name: &str) -> Result<Value, String> {
        self.parameters.get(name).cloned().unwrap_or_else(|| Err("this run was given no value for it".into()))
    }

    fn read(&self, source: Source, argument: Option<&str>) -> Result<Value, String> {
        let argument = argument.unwrap_or_default();
        if source == Source::File {
            self.custody.files_read.borrow_mut().insert(argument.into());
        }
        let value = match source {
            Source::SecretFile => self.secrets.file(&self.machine, argument),
            Source::SecretKeyVault => self.secrets.key_vault(argument),
            fact => facts::read(&self.machine, fact, argument),
        };
        value.map_err(|error| error.to_string())
    }
}

impl Surroundings for MachineHost<'_> {
    fn resources(&self) -> &[Resource] {
        &self.configuration.resources
    }

    fn managed(&self) -> Rc<Managed> {
        let mut known = self.managed.take();
        if self.is_managed_in_doubt.take() {
            known = known.filter(|managed| managed.still_holds(self, &self.machine));
        }
        let managed =
            known.unwrap_or_else(|| Managed::of(&self.configuration.resources, self, &self.machine).into());
        self.managed.replace(Some(managed.clone()));
        managed
    }

    fn holds_secret(&self, path: &str) -> bool {
        MachineHost::holds_secret(self, path)
    }

    fn store(&self) -> &Store {
        &self.journal.store
    }

    fn waiting_since(&self) -> Option<Instant> {
        self.waiting_since.get()
    }

    fn leaves_out(&self, resource: &Resource) -> bool {
        self.left_out.contains(&resource.id)
    }

    fn will_finish(&self, kind: &str) -> bool {
        self.is_correcting.get()
            && self.journal.read(&self.machine).is_ok_and(|pending| pending.deferred.contains_key(kind))
    }
}

/// An item by its resource's position and its name in a late `for`.
pub(super) type ItemKey = (usize, Option<String>);

impl MachineHost<'_> {
    /// Called after a Set. A purge that knew paths only by their earlier names would delete what others manage.
    pub(super) fn doubt_managed(&self, changed: &Resource) {
        self.is_managed_in_doubt.set(true);
        if !providers::makes_no_links(changed) {
            self.managed.take();
        }
    }

    /// Why this item must not be set. The other items of its `for` go ahead.
    pub(super) fn late_conflict(&self, position: usize, item: &Instance) -> Option<&String> {
        self.late_conflicts
            .get_or_init(|| self.find_late_conflicts())
            .get(&(position, item.item_name.clone()))
    }

    /// The compiler has compared all that it knew; this adds late values and waivers that have ended.
    fn find_late_conflicts(&self) -> HashMap<ItemKey, String> {
        let resources = &self.configuration.resources;
        let is_late = |it: &Resource| it.waiver.is_some() || it.exprs().any(|expr| expr.as_value().is_none());
        if !resources.iter().any(is_late) {
            return HashMap::new();
        }
        let active = resources.iter().enumerate().filter(|(_, resource)| !is_waived(resource));
        let items: Vec<_> = active
            .flat_map(|(index, resource)| {
                Instance::all(resource, self).into_iter().flatten().map(move |it| (index, it))
            })
            .collect();
        let claimants = items.iter().enumerate().map(|(index, (_, instance))| Claimant {
            index,
            kind: &instance.resource.kind,
            properties: &instance.properties,
            scopes: &[],
        });
        let mut found = HashMap::new();
        for conflict in dscc_model::conflicts(claimants) {
            let (first, second) = (&items[conflict.first.index], &items[conflict.second.index]);
            for ((own, item), (other, _)) in [(first, second), (second, first)] {
                let phrase = match &resources[*other].id {
                    _ if own == other => format!("not set: two items of its `for` disagree about {conflict}"),
                    other => format!("not set: it and {other} disagree about {conflict}"),
                };
                let key = (*own, item.item_name.clone());
                found.entry(key).or_insert_with(|| self.disclosure(item.resource, None).phrase(phrase));
            }
        }
        found
    }
}
