//! The run loop's host on systems other than Linux and Windows, where only PowerShell's resources can be judged.

use dscc_host::{Error, Result, Store};
use dscc_model::credentials::Author;
use dscc_model::{
    Configuration, Evaluator, Late, Properties, Reason, Resource, Source, Status, Value, credentials,
};

use crate::{Host, Options, Parameters, PowerShell, Verdict, powershell};

pub struct OtherHost<'a> {
    configuration: &'a Configuration,
    store: Store,
    parameters: Parameters,
    powershell: Option<&'a dyn PowerShell>,
}

impl Host for OtherHost<'_> {
    type Lock = std::fs::File;

    fn begin_apply(&mut self) -> Result<Self::Lock> {
        self.store.lock()
    }

    fn test(&self, position: usize) -> Verdict {
        let resource = &self.configuration.resources[position];
        let reason = |phrase: String| Reason::new(resource.kind.name(), "test", masked(&phrase));
        match self.finished(resource).and_then(|it| powershell::test(self.powershell, resource, &it)) {
            Ok((passes, phrases)) => Verdict {
                status: if passes { Status::Compliant } else { Status::Drifted },
                reasons: phrases.into_iter().map(reason).collect(),
                changes: Vec::new(),
                is_fixable: !passes,
            },
            Err(error) => Verdict::because(resource, Status::Unknown, masked(&error.to_string())),
        }
    }

    fn window(&self, position: usize) -> Result<Option<String>, String> {
        let window = self.configuration.resources[position].finish_window(&mut Evaluator::new(self));
        window.map_err(|cause| masked(&cause.to_string()))
    }

    fn set(&mut self, position: usize) -> Result<(), Verdict> {
        let resource = &self.configuration.resources[position];
        let outcome = self.finished(resource).and_then(|it| powershell::set(self.powershell, resource, &it));
        outcome.map_err(|error| Verdict::because(resource, Status::Failed, masked(&error.to_string())))
    }
}

impl<'a> OtherHost<'a> {
    pub(crate) fn new(configuration: &'a Configuration, options: Options<'a>) -> Self {
        let Options { store, parameters, powershell, .. } = options;
        Self { configuration, store, parameters, powershell }
    }

    fn finished(&self, resource: &Resource) -> Result<Properties> {
        if resource.kind.runs_in_engine() || !resource.scopes.is_empty() || !resource.late_waivers.is_empty()
        {
            return Err(Error::new("this resource runs only on Linux and Windows"));
        }
        let item = resource.finish(&mut Evaluator::new(self)).remove(0);
        match item.gaps.first() {
            Some(gap) => Err(Error::new(format!("cannot work out {}: {}", gap.part, gap.cause))),
            None => Ok(item.properties.into_owned()),
        }
    }
}

impl Late for OtherHost<'_> {
    fn parameter(&self, name: &str) -> Result<Value, String> {
        self.parameters.get(name).cloned().unwrap_or_else(|| Err("this run was given no value for it".into()))
    }

    fn read(&self, _: Source, _: Option<&str>) -> Result<Value, String> {
        Err("facts and secrets are read only on Linux and Windows".into())
    }
}

/// No secret is read here, so only what looks like a credential can be taken out.
fn masked(phrase: &str) -> String {
    credentials::mask(phrase, credentials::find(phrase, Author::Program)).into_owned()
}
