//! Stands in for the providers on hosts other than Linux, where only PowerShell's resources can be judged.

use dscc_model::credentials::{self, Author};
use dscc_model::{Configuration, Evaluator, Late, Properties, Reason, Resource, Source, Status, Value};

use crate::{Error, Parameters, PowerShell, Result, Store, Verdict, powershell};

pub(crate) struct Native<'a> {
    configuration: &'a Configuration,
    parameters: Parameters,
    pub powershell: Option<&'a dyn PowerShell>,
}

impl<'a> Native<'a> {
    pub fn new(configuration: &'a Configuration, _: Store, parameters: Parameters, _: bool) -> Self {
        Self { configuration, parameters, powershell: None }
    }

    pub fn test(&self, index: usize) -> Verdict {
        let resource = &self.configuration.resources[index];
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

    pub fn set(&self, index: usize) -> Result<(), Verdict> {
        let resource = &self.configuration.resources[index];
        let outcome = self.finished(resource).and_then(|it| powershell::set(self.powershell, resource, &it));
        outcome.map_err(|error| Verdict::because(resource, Status::Failed, masked(&error.to_string())))
    }

    fn finished(&self, resource: &Resource) -> Result<Properties> {
        // A Windows configuration has no late `if` or `for`.
        if resource.kind.runs_in_engine() || !resource.scopes.is_empty() {
            return Err(Error::new("this resource runs only on Linux"));
        }
        let item = resource.finish(&mut Evaluator::new(self)).remove(0);
        match item.gaps.first() {
            Some(gap) => Err(Error::new(format!("cannot work out {}: {}", gap.part, gap.cause))),
            None => Ok(item.properties.into_owned()),
        }
    }

    pub fn refresh(&mut self) {}

    pub fn expect_many_sets(&self, _: bool) {}

    pub fn record_secret_files(&self) {}

    pub fn sweep_secret_files(&self) {}

    pub fn forget_reads(&mut self) {}

    pub fn take_losses(&self, _: &Resource) -> Vec<dscc_model::Reason> {
        Vec::new()
    }

    pub fn end_run(&self, _: bool) {}

    pub fn has_deferred_work(&self) -> bool {
        false
    }

    pub fn deferred_work_of(&self, _: &Resource) -> Option<String> {
        None
    }

    pub fn finish_deferred_work(&mut self) -> Vec<(&'a Resource, Verdict)> {
        Vec::new()
    }
}

fn masked(text: &str) -> String {
    credentials::mask(text, credentials::find(text, Author::Program)).into_owned()
}

impl Late for Native<'_> {
    fn parameter(&self, name: &str) -> Result<Value, String> {
        self.parameters.get(name).cloned().unwrap_or_else(|| Err("no value was bound to it".into()))
    }

    fn read(&self, _: Source, _: Option<&str>) -> Result<Value, String> {
        Err("facts and secrets are read only on Linux".into())
    }
}
