//! The aarch64 engine, under qemu.

use std::fs;
use std::path::Path;
use std::process::Command;

use dscc_package::{Architecture, Engine, Knowledge, Package};
use dscc_testkit::host::{Host, Mode, Order};
use dscc_testkit::project::Project;
use dscc_testkit::tool;

use crate::checkout::{DSCC, succeed};

/// This kernel cannot start a foreign program, so the package's engine becomes a script that has qemu do it.
fn under_qemu(qemu: &Path, program: &Path) -> Engine {
    let script = program.with_extension("sh");
    fs::write(&script, format!("#!/bin/sh\nexec {qemu:?} {program:?} \"$@\"\n")).unwrap();
    let gzip = Command::new("gzip").arg("-cn").arg(&script).output().unwrap().stdout;
    let (stream, trailer) = gzip[10..].split_last_chunk::<8>().unwrap();
    let [crc32, size] = [0, 4].map(|at| u32::from_le_bytes(trailer[at..at + 4].try_into().unwrap()));
    Engine::from_deflated(stream.to_vec(), crc32, size.into(), Knowledge::current())
}

#[test]
#[ignore = "scripts/check-arm64 builds the engine and runs this"]
fn the_arm64_engine_audits_and_fixes() {
    let engine = std::env::var("DSCC_ARM64_ENGINE").expect("DSCC_ARM64_ENGINE names the engine");
    let Some(qemu) = tool("qemu-aarch64-static") else { return };
    let project =
        Project::new(DSCC).configuration("", r#"File arch { path = "$DIR/arch", content = fact.arch }"#);
    let [target, zip, program] = ["arch", "dist/Case.zip", "engine"].map(|name| project.path(name));
    project.run(&["build", "--engine", &engine]).exits(0);

    let package = Package::open(fs::read(&zip).unwrap()).unwrap();
    let carried = package.engine().unwrap().unwrap();
    assert_eq!(Engine::check(&carried).unwrap().0, Architecture::Aarch64);
    fs::write(&program, carried).unwrap();
    succeed(Command::new("chmod").arg("+x").arg(&program));
    fs::write(
        &zip,
        dscc_package::write(package.configuration(), Some(&under_qemu(&qemu, &program))).unwrap(),
    )
    .unwrap();

    let Some(host) = Host::new(&zip) else { return };
    let complies = |mode| {
        let run = host.run(mode, Order::Passes);
        run.assert_clean();
        run.compliant()
    };
    assert!(!complies(Mode::Audit) && !target.exists());
    complies(Mode::Apply);
    assert_eq!(fs::read_to_string(&target).unwrap(), "aarch64");
    assert!(complies(Mode::Audit));
}
