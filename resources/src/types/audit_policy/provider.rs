//! Tests and sets an `AuditPolicy` on this machine.

use super::{AuditPolicy, Desired, policy};
use crate::prelude::provider::*;
use crate::security_policy::System;

impl<'a> Provider<'a> for AuditPolicy<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        System::test(machine, desired, findings, policy::test)
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        System::set(writer, desired, policy::test, policy::set)
    }

    fn undo(machine: &Machine, desired: &Desired) -> Result<Undo> {
        policy::undo(&System::new(machine, desired.instance), desired)
    }
}
