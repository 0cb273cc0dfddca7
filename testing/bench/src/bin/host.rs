//! Times Test and Get in the PowerShell host, beside classes that do nothing.
//!
//! Usage: `host DSCC [INSTANCES]`. Times include loading the module, but not reading the MOF.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use dscc_testkit::host::{Host, Mode, Order};

const ROUNDS: usize = 3;

/// The same properties as the generated classes have, and methods that return at once.
const IDLE_CLASSES: &str = "
class DsccReason { [DscProperty()] [string] $Code; [DscProperty()] [string] $Phrase }
class DsccEngineResource {
    [DscProperty(Key)] [string] $DsccKey
    [DscProperty()] [string] $DsccId
    [DscProperty()] [long] $DsccSeconds
    [DscProperty(NotConfigurable)] [DsccReason[]] $Reasons
    [bool] Test() { return $true }
    [void] Set() { }
    [DsccEngineResource] Get() {
        $this.Reasons = [DsccReason] @{ Code = 'Idle:Idle:idle'; Phrase = 'Nothing was done.' }
        return $this
    }
}
[DscResource()] class DsccVerify : DsccEngineResource { [DscProperty()] [bool] $DsccHasEngine }
[DscResource()]
";

fn main() {
    let mut arguments = std::env::args().skip(1);
    let dscc =
        fs::canonicalize(arguments.next().expect("usage: host DSCC [INSTANCES]")).expect("a dscc binary");
    let count = arguments.next().map_or(1000, |count| count.parse().expect("a number of instances"));
    let folder = tempfile::tempdir().expect("a scratch folder");
    build_and_apply(&dscc, folder.path(), count);

    let real = Host::new(folder.path().join("dist/Files.zip")).expect("PowerShell");
    // This first run also unpacks the package, which then becomes the idle one.
    seconds(&real, Order::ByInstance);
    let idle_folder = folder.path().join("idle");
    fs::rename(real.scratch().join("package"), &idle_folder).expect("the unpacked package");
    let module = idle_folder.join("Modules/DsccResources/DsccResources.psm1");
    let generated = fs::read_to_string(&module).expect("the generated module");
    let file_class = &generated[generated.find("class DsccFile").expect("a class for File")..];
    fs::write(module, [IDLE_CLASSES, file_class].concat()).expect("the idle module");
    let idle = Host::new(idle_folder).expect("PowerShell");

    println!("| Test and Get of {count} files | dscc | Idle classes | Ratio |\n|---|--:|--:|--:|");
    for (name, order) in [("By instance", Order::ByInstance), ("In passes", Order::Passes)] {
        let rounds = [&real, &idle].map(|host| [(); ROUNDS].map(|()| seconds(host, order)));
        for (column, what) in ["making each object and calling it", "the calls alone"].iter().enumerate() {
            let [real, idle] = rounds.map(|times| times.iter().map(|it| it[column]).fold(f64::MAX, f64::min));
            println!("| {name}: {what} | {:.0} ms | {:.0} ms | {:.1} |", real * 1e3, idle * 1e3, real / idle);
        }
    }
}

fn build_and_apply(dscc: &Path, folder: &Path, count: usize) {
    let mut source = String::from("configuration Files {\n  platform = \"linux\"\n  version = \"1.0.0\"\n");
    for n in 0..count {
        let path = folder.join(format!("files/{n}.conf"));
        let _ = writeln!(
            source,
            "  File f{n} {{ path = {path:?}, content = \"value = {n}\\n\", mode = \"0644\" }}"
        );
    }
    fs::write(folder.join("main.dsc"), source + "}\n").expect("a source file");
    for verb in ["build", "apply"] {
        let mut command = Command::new(dscc);
        command
            .arg(verb)
            .current_dir(folder)
            .env("DSCC_STATE_DIR", folder.join("state"))
            .stdout(Stdio::null());
        assert!(command.status().expect("dscc starts").success(), "dscc {verb} failed");
    }
}

/// With and without the making of objects.
fn seconds(host: &Host, order: Order) -> [f64; 2] {
    let run = host.run(Mode::Audit, order);
    run.assert_clean();
    assert!(run.compliant(), "the files have drifted");
    [run.seconds + run.making_seconds, run.seconds]
}
