//! A Group Policy object as a Windows configuration. Whatever does not become a resource is reported.

mod auditing;
mod backup;
mod formats;
mod policy;
mod registry;
mod security;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use dscc_compiler::Loader;
use dscc_model::{Configuration, Platform, text};
use dscc_package::Subject;

use self::backup::{Backup, Part, PolicyFile};
use self::formats::{audit_csv, registry_pol, template};
use self::policy::Policy;
use self::registry::RegistryEdits;
use super::names::identifier;
use super::read::Original;
use crate::disk::Disk;
use crate::output;

const FILE_BYTES: usize = 16 << 20;

pub fn is_input(path: &Path) -> bool {
    path.is_dir() || Part::by_extension(path).is_some()
}

pub fn read(input: &Path) -> Result<Original> {
    let Backup { name, files, notes } = Backup::find(input)?;
    let (mut policy, mut edits) = (Policy::new(notes), RegistryEdits::default());
    for file in &files {
        take(file, &mut policy, &mut edits).with_context(|| format!("cannot read {}", file.label))?;
    }
    edits.finish(&mut policy);
    let (resources, notes) = policy.finish();
    if resources.is_empty() {
        notes.iter().for_each(|note| output::warning(output::printable(note)));
        bail!("it has no setting for the computer that dscc can manage, so nothing was written");
    }
    let own_name = identifier(name.as_deref().unwrap_or("GroupPolicy"));
    let configuration = Configuration {
        description: name,
        ..Configuration::new(own_name, "1.0.0", Platform::Windows, resources)
    };
    let caveats = notes.into_iter().map(|note| Subject::Configuration.caveat(note)).collect();
    Ok(Original { configuration, platform_is_guess: false, caveats, resource_ids: None })
}

fn take(
    PolicyFile { path, label, part }: &PolicyFile,
    policy: &mut Policy,
    edits: &mut RegistryEdits,
) -> Result<()> {
    let content = || {
        let bytes = Disk.read(path)?;
        ensure!(bytes.len() <= FILE_BYTES, "it is larger than the limit of {} MiB", FILE_BYTES >> 20);
        Ok(bytes)
    };
    match part {
        Part::Registry => registry_pol::read(&content()?)?.into_iter().for_each(|it| edits.apply(it, policy)),
        Part::Template => security::take(&template::read(&content()?)?, policy, edits),
        Part::Auditing => audit_csv::read(&content()?)?.iter().for_each(|row| auditing::take(row, policy)),
        Part::UserRegistry => {
            let count = registry_pol::read(&content()?)?.len();
            if count > 0 {
                let what = format!("`{label}`, with {} for users,", text::count(count, "setting"));
                policy.leave_out(what, "a package manages the machine, not those who sign in to it");
            }
        }
        Part::Other(why) => policy.leave_out(format!("`{label}`"), why),
    }
    Ok(())
}
