//! Times `dscc plan` for 200 deployed assignments, against a fake Azure that takes 50 ms to answer.

use std::error::Error;
use std::time::{Duration, Instant};

use dscc_fake_azure::{FakeAzure, Machine, SCOPE, STORAGE_ACCOUNT};

const ASSIGNMENTS: usize = 200;
const LATENCY: Duration = Duration::from_millis(50);
const RUNS: usize = 5;

fn source() -> String {
    format!(
        r#"configuration Workspace {{
  platform = "linux"
  version  = "1.0.0"
  policy param banner: string
  File motd {{ path = "/etc/motd", content = banner }}
}}
azure {{ project = "bench", scope = "{SCOPE}", location = "uksouth", storage_account = "{STORAGE_ACCOUNT}" }}
for n in range(0, {ASSIGNMENTS}) {{
  assignment team[n] {{
    configuration = Workspace
    scope         = "{SCOPE}/resourceGroups/team${{n}}"
    mode          = "auto_correct"
    parameters    = {{ banner = "Team ${{n}}" }}
  }}
}}
"#
    )
}

fn main() -> Result<(), Box<dyn Error>> {
    let dscc = std::fs::canonicalize(std::env::args_os().nth(1).ok_or("usage: plan DSCC")?)?;
    let azure = FakeAzure::start().ok_or("the fake Azure cannot run here")?;
    let project = tempfile::tempdir()?;
    std::fs::write(project.path().join("main.dsc"), source())?;
    for n in 0..ASSIGNMENTS {
        azure.add_machine(Machine::linux(&format!("vm{n}")).group(&format!("team{n}")));
    }
    let run = |arguments: &[&str]| -> Result<Duration, Box<dyn Error>> {
        let started = Instant::now();
        let output = azure.command(&dscc).args(arguments).arg(project.path()).output()?;
        if !output.status.success() {
            return Err(format!(
                "{arguments:?}: {}: {}",
                output.status,
                String::from_utf8_lossy(&output.stderr)
            )
            .into());
        }
        Ok(started.elapsed())
    };
    run(&["deploy", "--yes"])?;

    azure.clear_exchanges();
    run(&["plan"])?;
    let requests = u32::try_from(azure.exchanges().len())?;
    azure.configure(|settings| (settings.latency, settings.replay_reads) = (LATENCY, true));
    let mut times = (0..RUNS).map(|_| run(&["plan"])).collect::<Result<Vec<_>, _>>()?;
    times.sort();

    // One by one they would take at least this, with no time for the build, TLS or the work itself.
    let (plan, one_by_one) = (times[RUNS / 2].as_secs_f64(), (LATENCY * requests).as_secs_f64());
    println!(
        "| Assignments | Requests | Their latency, one by one | `dscc plan`, median of {RUNS} | Ratio |"
    );
    println!("|---|---|---|---|---|");
    println!("| {ASSIGNMENTS} | {requests} | {one_by_one:.2} s | {plan:.2} s | {:.2} |", plan / one_by_one);
    Ok(())
}
