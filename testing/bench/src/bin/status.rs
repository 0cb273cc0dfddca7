//! Times `dscc status` on fleets with 20 rules a machine, against a fake Azure that answers from memory.
//!
//! Usage: `status DSCC [MACHINES…]`

use std::error::Error;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use dscc_fake_azure::{FakeAzure, Machine, Report, SCOPE, STORAGE_ACCOUNT};
use dscc_model::Status;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RULES: usize = 20;
const SIZES: [usize; 2] = [5_000, 50_000];
const RUNS: usize = 3;
/// The second is the worst case: every reason is kept, and no two are alike.
const FLEETS: [(&str, usize); 2] = [("1 rule in 100 fails", 100), ("Every rule fails", 1)];

fn source(identity: &str) -> String {
    format!(
        r#"configuration Workspace {{
  platform = "linux"
  version  = "1.0.0"
  for n in range(0, {RULES}) {{
    File rule[n] {{ path = "/etc/workspace/${{n}}.conf", content = "" }}
  }}
}}
azure {{
  project = "bench", scope = "{SCOPE}", location = "uksouth"
  storage_account = "{STORAGE_ACCOUNT}", identity = "{identity}"
}}
assignment all {{ configuration = Workspace, scope = "{SCOPE}" }}
"#
    )
}

fn report(machine: usize, failing_every: usize) -> Report {
    (0..RULES).fold(Report::compliant(), |report, rule| {
        let serial = machine * RULES + rule;
        let passes = !(serial + machine).is_multiple_of(failing_every);
        let phrase =
            format!("/etc/workspace/{rule}.conf has content with the hash {serial:032x}, and mode 0644");
        let status = if passes { Status::Compliant } else { Status::Drifted };
        report.says(&format!("rule[{rule}]"), status, "File:File:content", &phrase)
    })
}

/// Seconds, and peak memory in megabytes.
fn measure(azure: &FakeAzure, dscc: &Path, project: &Path, format: &str) -> Result<(f64, u64)> {
    let mut command = azure.command(dscc_testkit::tool("time").ok_or("GNU time is missing")?);
    command.args(["--quiet", "--format", "%M"]).arg(dscc).args(["status", "--format", format]).arg(project);
    let started = Instant::now();
    let output = command.stdout(Stdio::null()).output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    if output.status.code() != Some(3) {
        return Err(format!("expected drift, but got {}: {stderr}", output.status).into());
    }
    Ok((started.elapsed().as_secs_f64(), stderr.trim().parse::<u64>()? / 1000))
}

fn bench(dscc: &Path, machines: usize, (fleet, failing_every): (&str, usize)) -> Result<()> {
    let azure = FakeAzure::start().ok_or("the fake Azure cannot run here")?;
    let project = tempfile::tempdir()?;
    let identity = azure.add_identity("ops", "readers");
    std::fs::write(project.path().join("main.dsc"), source(&identity))?;
    let deployed = azure.command(dscc).args(["deploy", "--yes"]).arg(project.path()).output()?;
    if !deployed.status.success() {
        return Err(String::from_utf8_lossy(&deployed.stderr).into());
    }
    for n in 0..machines {
        azure.add_machine(
            Machine::linux(&format!("vm{n}")).group(&format!("team{}", n / 100)).user_identity(&identity),
        );
    }
    azure.evaluate();
    let mut numbers = 0..;
    azure.run_agents(|_| numbers.next().map(|machine| report(machine, failing_every)));
    azure.configure(|settings| settings.replay_reads = true);
    // The fake works out its replies during this run, and only repeats them afterwards.
    measure(&azure, dscc, project.path(), "text")?;

    print!("| {fleet} | {machines} |");
    for format in ["text", "json", "csv", "junit", "html"] {
        let mut runs =
            (0..RUNS).map(|_| measure(&azure, dscc, project.path(), format)).collect::<Result<Vec<_>>>()?;
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (seconds, megabytes) = runs[RUNS / 2];
        print!(" {seconds:.2} s, {megabytes} MB |");
    }
    println!();
    Ok(())
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let dscc = std::fs::canonicalize(arguments.next().ok_or("usage: status DSCC [MACHINES…]")?)?;
    let given = arguments.map(|size| Ok(size.parse()?)).collect::<Result<Vec<usize>>>()?;
    println!(
        "| `dscc status`, {RULES} rules a machine, median of {RUNS} | Machines | Text | JSON | CSV | JUnit | HTML |"
    );
    println!("|---|---|---|---|---|---|---|");
    for fleet in FLEETS {
        for machines in if given.is_empty() { &SIZES[..] } else { &given } {
            bench(&dscc, *machines, fleet)?;
        }
    }
    Ok(())
}
