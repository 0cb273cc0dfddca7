//! `dscc import`, and the Windows example.

#[path = "../../src/disk.rs"]
mod disk;
mod documents;
mod group_policy;
mod meaning;
mod outline;
mod packages;
#[path = "../../src/import/group_policy/formats/mod.rs"]
mod policy_formats;
mod policy_syntax;
mod scalars;
mod syntax;
mod windows;

use dscc_package::Package;
use dscc_testkit::project::Project;

fn project() -> Project {
    Project::new(env!("CARGO_BIN_EXE_dscc"))
}

/// Builds the project in `folder`, which must be formatted, and reads its one package back.
#[track_caller]
fn built(project: &Project, folder: &str) -> Package {
    project.run(&["fmt", "--check", folder]).exits(0);
    project.run(&["build", folder, "-o", "out"]).exits(0);
    let zip =
        dscc_testkit::files_under(&project.path("out")).into_iter().find(|(name, _)| name.ends_with(".zip"));
    Package::open(&*zip.expect("a package").1).unwrap()
}
