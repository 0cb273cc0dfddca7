//! Tests and sets a `Locale`.

mod default;
mod generated;

use serde_json::json;

use super::{Desired, Locale, OBJECT, normal_name};
use crate::prelude::provider::*;

impl<'a> Provider<'a> for Locale<'a> {
    fn test(machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        if desired.state.is_absent() {
            return generated::test_absent(machine, desired.name, findings);
        }
        let can_be_had = generated::test(machine, desired.name, findings)?;
        if desired.default && can_be_had {
            default::test(machine, desired.name, findings)?;
        }
        Ok(())
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        // The list of locales is put back by the part that `undo` records.
        if desired.state.is_absent() {
            return writer.off_record(|| generated::remove(writer, desired.name));
        }
        writer.off_record(|| generated::add(writer, desired.name))?;
        if desired.default { default::set(writer, desired.name) } else { Ok(()) }
    }

    fn undo(machine: &Machine, desired: &Desired) -> Result<Undo> {
        let (name, mut undo) = (desired.name, Undo { covers_programs: true, ..Undo::lines() });
        let was_there = generated::is_available(machine, name)?;
        if was_there == desired.state.is_absent() {
            let state = |is_there| json!({ Self::name: name, Self::state: if is_there { "present" } else { "absent" } });
            undo.part(
                aspect_key(OBJECT, &normal_name(name), Self::state),
                format!("the {} of locale {name}", if was_there { "removal" } else { "making" }),
                Self::TYPE_NAME,
                state(was_there),
                state(!was_there),
            );
        }
        Ok(undo)
    }
}
