//! The providers for packages, services and the kernel.

use dscc_model::{Source, Value};

use crate::{Error, Machine, Provider, Result};

pub(super) fn provider(_name: &str) -> Option<&'static dyn Provider> {
    None
}

pub(crate) fn fact(_machine: &Machine, source: Source) -> Result<Value> {
    Err(Error::new(format!("this engine cannot read {}", source.name())))
}
