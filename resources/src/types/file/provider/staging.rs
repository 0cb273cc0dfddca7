//! Writing the files of several resources ahead, so that one sync serves them all.

use dscc_host::Writer;
use dscc_host::writer::staging::Wanted;
use dscc_model::Resource;

use super::{Desired, File, ownership};
use crate::declare::Declared;

/// Whether it is a `File` whose content is known without looking at the machine.
pub fn is_known_ahead(resource: &Resource) -> bool {
    File::is_type_of(resource)
        && resource.waiver.is_none()
        && resource.audit_only.is_none()
        && resource.scopes.is_empty()
        && resource.properties.has(File::content)
        && !resource.properties.has(File::validate)
        && resource.exprs().all(|expr| expr.as_value().is_some())
}

/// Stages this resource and those like it that come straight after.
pub fn stage_following(writer: &Writer, desired: &Desired) {
    let following = desired
        .instance
        .surroundings
        .resources()
        .iter()
        .skip_while(|it| !std::ptr::eq(*it, desired.instance.resource));
    // Under another window, a file may have to wait.
    let is_due = |it: &&Resource| is_known_ahead(it) && it.window == desired.instance.resource.window;
    writer.stage(following.take_while(is_due).map_while(|Resource { properties, .. }| {
        let file = File::read(properties)?;
        let attributes = ownership(&file).resolve(writer).ok()?;
        Some(Wanted { path: file.path, content: properties.value(File::content)?, attributes })
    }));
}
