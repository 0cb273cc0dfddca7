//! Group Policy's files. `dscc` is no library, so its modules are compiled here, in the places that they expect.

#![allow(dead_code)]

#[path = "../../../cli/src/import/names.rs"]
mod names;

#[path = "../../../cli/src/import/group_policy"]
pub mod group_policy {
    mod auditing;
    mod formats;
    mod policy;
    mod registry;
    mod security;

    use std::collections::HashSet;

    use self::formats::{audit_csv, registry_pol, template};

    /// Whatever is imported has a name of its own, and passes its type's rules.
    pub fn any_file(input: &[u8]) {
        let (mut policy, mut edits) = (policy::Policy::new(Vec::new()), registry::RegistryEdits::default());
        for record in registry_pol::read(input).unwrap_or_default() {
            edits.apply(record, &mut policy);
        }
        security::take(&template::read(input).unwrap_or_default(), &mut policy, &mut edits);
        audit_csv::read(input).unwrap_or_default().iter().for_each(|row| auditing::take(row, &mut policy));
        edits.finish(&mut policy);
        let mut names = HashSet::new();
        for resource in policy.finish().0 {
            assert!(resource.problems(&resource.properties).is_empty());
            let source = format!("let {} = 1\n", resource.id);
            assert!(dscc_dsl::format(&source).is_ok() && names.insert(resource.id), "{source}");
        }
    }
}
