//! Stands in for the providers on hosts other than Linux, where their resources cannot be judged.

use dscc_model::{Configuration, Resource, Status};

use crate::{Parameters, Store, Verdict};

pub(crate) struct Native<'a> {
    configuration: &'a Configuration,
    pub parameters: Parameters,
}

impl<'a> Native<'a> {
    pub fn new(configuration: &'a Configuration, _: Store, parameters: Parameters, _: bool) -> Self {
        Self { configuration, parameters }
    }

    pub fn test(&mut self, index: usize) -> Verdict {
        Verdict::because(
            &self.configuration.resources[index],
            Status::Unknown,
            "this resource runs only on Linux",
        )
    }

    pub fn set(&mut self, index: usize) -> Result<(), Verdict> {
        Err(self.test(index))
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
