//! Compares and corrects the flags of a subcategory.

use dscc_host::{Error, Result};
use dscc_model::Findings;
use serde_json::json;

use super::AuditPolicy;
use super::subcategories::{self, Subcategory};
use crate::providers::undo::{Undo, aspect_key};
use crate::security_policy::SecurityPolicy;

const SUCCESS: u32 = 1;
const FAILURE: u32 = 2;
/// Turns both off. No flag at all would mean "leave it as it is".
const NEITHER: u32 = 4;

fn subcategory(wanted: &AuditPolicy) -> Result<Subcategory> {
    subcategories::find(wanted.subcategory).ok_or_else(|| Error::new("there is no such subcategory"))
}

fn outcomes(wanted: &AuditPolicy) -> impl Iterator<Item = (&'static str, u32, bool)> {
    let both =
        [(AuditPolicy::success, SUCCESS, wanted.success), (AuditPolicy::failure, FAILURE, wanted.failure)];
    both.into_iter().filter_map(|(property, flag, is_wanted)| Some((property, flag, is_wanted?)))
}

pub(crate) fn test(
    system: &impl SecurityPolicy,
    wanted: &AuditPolicy,
    findings: &mut Findings,
) -> Result<()> {
    let Subcategory { name, guid } = subcategory(wanted)?;
    let flags = system.audit_flags(guid)?;
    let word = |is_on| if is_on { "audited" } else { "not audited" };
    for (property, flag, is_wanted) in outcomes(wanted) {
        findings.compare(name, property, word(flags & flag != 0), word(is_wanted));
    }
    Ok(())
}

pub(crate) fn set(system: &impl SecurityPolicy, wanted: &AuditPolicy) -> Result<()> {
    let guid = subcategory(wanted)?.guid;
    let mut flags = system.audit_flags(guid)? & (SUCCESS | FAILURE);
    for (_, flag, is_wanted) in outcomes(wanted) {
        flags = if is_wanted { flags | flag } else { flags & !flag };
    }
    system.set_audit_flags(guid, if flags == 0 { NEITHER } else { flags })
}

pub(crate) fn undo(system: &impl SecurityPolicy, wanted: &AuditPolicy) -> Result<Undo> {
    let Subcategory { name, guid } = subcategory(wanted)?;
    let (flags, mut undo) = (system.audit_flags(guid)?, Undo::covering_programs());
    for (property, _, is_wanted) in
        outcomes(wanted).filter(|(_, flag, is_wanted)| (flags & flag != 0) != *is_wanted)
    {
        let [before, after] =
            [!is_wanted, is_wanted].map(|it| json!({ AuditPolicy::subcategory: name, property: it }));
        let what = format!("a change to whether a {property} of {name} is audited");
        undo.part(
            aspect_key("audit subcategory", name, property),
            what,
            AuditPolicy::TYPE_NAME,
            before,
            after,
        );
    }
    Ok(undo)
}
