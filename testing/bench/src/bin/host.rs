//! What one run of Azure's agent costs: the calls that a package takes, and their processor time.
//!
//! Usage, as root: `host DSCC`. The hardening example looks at every file of a machine, so this runs in a throwaway root.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use dscc_testkit::host::{Host, Mode, Order, Run};
use dscc_testkit::root::Root;

const ROUNDS: usize = 3;
const FILES: usize = 1000;
/// The agent's PowerShell adapter spends 25 to 65 ms on each call, whatever the class does.
const ADAPTER_SECONDS: f64 = 0.045;
/// The agent has 5% of one processor.
const SLOWDOWN: f64 = 20.0;
const DSCC_IN_ROOT: &str = "/root/dscc";

fn main() {
    let dscc = std::env::args().nth(1).expect("usage: host DSCC");
    if Path::new("/.throwaway-root").exists() {
        return measure(Path::new(&dscc));
    }
    let root = Root::boot().expect("a throwaway root");
    root.write(DSCC_IN_ROOT, fs::read(dscc).expect("a dscc binary"));
    root.sh(&format!("chmod +x {DSCC_IN_ROOT}"));
    let mut again = root.command(std::env::current_exe().expect("this program's path"));
    assert!(again.arg(DSCC_IN_ROOT).status().expect("it starts").success(), "the benchmark failed");
}

fn measure(dscc: &Path) {
    let scratch = tempfile::tempdir().expect("a scratch folder");
    let folder = scratch.path();
    fs::write(folder.join("main.dsc"), source(folder)).expect("a source file");
    build(dscc, folder, &folder.join("files-dist"));
    build(dscc, &dscc_testkit::workspace().join("examples/hardening"), &folder.join("hardening-dist"));
    let host = |zip| Host::new(folder.join(zip)).expect("PowerShell");
    let (files, hardening) = (host("files-dist/Files.zip"), host("hardening-dist/Hardening.zip"));
    let values = [
        ("warning", "Authorised use only."),
        ("min_password_length", "14"),
        ("max_password_days", "365"),
        ("open_ports", " []"),
        ("usb_machines", " []"),
    ];
    let hardening = values.into_iter().fold(hardening, |host, (name, value)| {
        host.bind(&format!("[DsccParameters]policy-parameters;Dscc_{name}"), value)
    });
    let remove_files = || drop(fs::remove_dir_all(folder.join("files")));

    println!(
        "| Run | Calls | CPU in the classes and the engine | With 45 ms for each call | At 5% of a CPU |"
    );
    println!("|---|--:|--:|--:|--:|");
    show("The hardening example: audit", || hardening.run(Mode::Audit, Order::ByInstance));
    show("1,000 files, all missing: audit", || files.run(Mode::Audit, Order::ByInstance));
    show("1,000 files, all missing: apply", || {
        remove_files();
        files.run(Mode::Apply, Order::ByInstance)
    });
    show("1,000 files, all right: audit", || {
        let run = files.run(Mode::Audit, Order::ByInstance);
        assert!(run.compliant(), "the files have drifted");
        run
    });
}

/// Twenty loops, so that the package has as many rows as it may.
fn source(folder: &Path) -> String {
    let mut source = String::from("configuration Files {\n  platform = \"linux\"\n  version = \"1.0.0\"\n");
    for group in 0..20 {
        let path = folder.join(format!("files/{group}-${{n}}.conf"));
        let properties = format!("path = {path:?}, content = \"value = ${{n}}\\n\", mode = \"0644\"");
        let _ = writeln!(
            source,
            "  for n in range(0, {}) {{ File group{group}[n] {{ {properties} }} }}",
            FILES / 20
        );
    }
    source + "}\n"
}

fn build(dscc: &Path, project: &Path, output: &Path) {
    let mut command = Command::new(dscc);
    command.arg("build").arg(project).arg("-o").arg(output).stdout(Stdio::null());
    assert!(command.status().expect("dscc starts").success(), "dscc build failed");
}

fn show(name: &str, run: impl Fn() -> Run) {
    let runs = [(); ROUNDS].map(|()| run());
    runs.iter().for_each(Run::assert_clean);
    let (calls, own) = (runs[0].calls, runs.iter().map(|run| run.cpu_seconds).fold(f64::MAX, f64::min));
    let whole = own + calls as f64 * ADAPTER_SECONDS;
    println!("| {name} | {calls} | {own:.2} s | {whole:.1} s | {:.0} s |", whole * SLOWDOWN);
}
