//! Which of an archive's files other resources lay claim to.

use std::collections::HashMap;

use dscc_model::Value;
use dscc_model::claims::{CONTENT, KIND, Object, Want};

use super::Desired;
use crate::common::is_below;
use crate::prelude::provider::*;
use crate::providers::instance::Instance;
use crate::types::archive::Archive;
use crate::types::file::File;

/// Of several on one file, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// A part of the file is edited, and would be edited again in a fresh copy.
    Edit,
    /// The same, but a fresh copy might go without the edit, or the old one without a backup.
    LastingEdit,
    /// Another resource decides all of it, or that it is a link or absent.
    Whole,
}

/// By key. `folder` is the archive's, without links.
pub fn find(machine: &Machine, desired: &Desired, folder: &str) -> HashMap<String, Claim> {
    let (surroundings, mut found) = (desired.instance.surroundings, HashMap::new());
    let mut note = |path: &str, claim: Claim| {
        if let Some(folder) = [folder, desired.into].into_iter().find(|it| is_below(path, it)) {
            let known = found.entry(path[folder.len()..].into()).or_insert(claim);
            *known = claim.max(*known);
        }
    };
    for resource in surroundings.resources().iter().filter(|it| !Archive::is_type_of(it)) {
        let may_be_held = resource.waiver.is_some()
            || resource.audit_only.is_some()
            || surroundings.leaves_out(resource)
            || (resource.has_window() && resource.window != desired.instance.resource.window);
        for instance in Instance::all(resource, surroundings).into_iter().flatten() {
            for claim in resource.kind.claims(&instance).iter().filter(|it| it.object.kind == Object::PATH) {
                let path = &*claim.object.name;
                let is_elsewhere = |kind: &Value| matches!(kind.as_str(), Some("absent" | "link"));
                let is_content = claim.aspect == CONTENT;
                if is_content && matches!(claim.want, Want::Meets(_)) && !File::is_type_of(resource) {
                    let real = machine.real_path(path).unwrap_or_else(|_| path.into());
                    let lasts = may_be_held || surroundings.holds_secret(&real);
                    note(&real, if lasts { Claim::LastingEdit } else { Claim::Edit });
                    let link = machine.located_path(path);
                    if link != real {
                        note(&link, Claim::Whole);
                    }
                } else if is_content
                    || (claim.aspect == KIND && claim.want.written().is_some_and(is_elsewhere))
                {
                    note(path, Claim::Whole);
                    note(&machine.located_path(path), Claim::Whole);
                }
            }
        }
    }
    found
}
