//! What records of real Azure show going wrong around a deployment, and ways to see what came of it.

use serde_json::{Value, json};

use crate::state::{GUESTS, name_of, text};
use crate::{FakeAzure, service};

impl FakeAzure {
    /// Puts a `CanNotDelete` lock on a scope, and returns the lock's id.
    pub fn lock(&self, scope: &str) -> String {
        let id = format!("{scope}/providers/Microsoft.Authorization/locks/keep");
        self.put(&id, json!({ "properties": { "level": "CanNotDelete" } }));
        id
    }

    /// Gives a subscription an offer that does not allow `Microsoft.PolicyInsights`.
    pub fn restrict(&self, subscription: &str) {
        self.set_registered(subscription, "Microsoft.PolicyInsights", false);
        self.cloud.state().restricted.insert(format!("/subscriptions/{subscription}").to_lowercase());
    }

    /// Makes this a cloud without the API version that is asked for, for a kind such as `policyExemptions`.
    pub fn drop_api_version(&self, kind: &str) {
        self.cloud.state().unsupported_kinds.insert(kind.to_lowercase());
    }

    /// Makes Resource Graph leave out, without a word, everything whose id starts with one of these.
    pub fn omit_from_graph(&self, starts: &[&str]) {
        self.cloud.state().unindexed = starts.iter().map(|start| start.to_lowercase()).collect();
    }

    /// Makes each remediation's deployment to a machine fail with this message, or with `None` work again.
    pub fn fail_deployments(&self, machine: &str, message: Option<&str>) {
        let errors = &mut self.cloud.state().deployment_errors;
        match message {
            Some(message) => errors.insert(machine.to_lowercase(), message.into()),
            None => errors.remove(&machine.to_lowercase()),
        };
    }

    /// Rewrites the `guestConfiguration` of a machine's guest assignments, as the service does when it re-syncs.
    pub fn resync(&self, machine: &str, change: impl Fn(&mut Value)) {
        let mut state = self.cloud.state();
        let guests: Vec<Value> = state.under(GUESTS, machine).cloned().collect();
        assert!(!guests.is_empty(), "{machine} has no guest assignment");
        for mut guest in guests {
            let mut package = guest["properties"]["guestConfiguration"].take();
            change(&mut package);
            service::put_guest(&mut state, text(&guest["id"]), &guest["location"], package);
        }
    }

    /// Whether some policy assignment selects the machine now.
    pub fn is_assigned(&self, machine: &str) -> bool {
        service::is_assigned(&self.cloud.state(), machine)
    }

    /// The names of the machines that were given a guest assignment which changes them, since the last call.
    pub fn take_enforced(&self) -> Vec<String> {
        let machines = std::mem::take(&mut self.cloud.state().enforced);
        machines.iter().map(|id| name_of(id).to_owned()).collect()
    }
}
