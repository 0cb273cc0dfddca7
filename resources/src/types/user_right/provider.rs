//! Tests and sets a `UserRight` on this machine.

use super::{Desired, UserRight, policy};
use crate::prelude::provider::*;
use crate::providers::undo::Obstacles;
use crate::security_policy::System;

impl<'a> Provider<'a> for UserRight<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        System::test(machine, desired, findings, policy::test)
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        System::set(writer, desired, policy::test, policy::set)
    }

    fn undo(machine: &Machine, desired: &Desired) -> Result<Undo> {
        policy::undo(&System::new(machine, desired.instance), desired)
    }

    fn obstacles(machine: &Machine, desired: &Desired) -> Result<Obstacles> {
        Ok(policy::obstacles(&System::new(machine, desired.instance), desired))
    }
}
