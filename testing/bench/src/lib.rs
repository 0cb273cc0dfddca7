//! What the benchmarks share: timing a command, and its peak memory.

use std::fmt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const MOST_ROUNDS: usize = 31;
const ENOUGH_TIME: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy)]
pub struct Cost {
    /// The median wall time.
    pub milliseconds: f64,
    /// The peak resident memory.
    pub megabytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} ms, {:.0} MB", self.milliseconds, self.megabytes)
    }
}

/// Runs a command that must succeed, several times, each after an untimed `prepare`.
pub fn measure(command: &mut Command, mut prepare: impl FnMut()) -> Cost {
    // The run that measures memory also warms the caches; one that is very slow is not repeated.
    prepare();
    let first = Instant::now();
    let megabytes = peak_megabytes(command);
    if first.elapsed() > ENOUGH_TIME * 3 {
        return Cost { milliseconds: first.elapsed().as_secs_f64() * 1000.0, megabytes };
    }
    let (mut times, started) = (Vec::new(), Instant::now());
    while times.is_empty() || (times.len() < MOST_ROUNDS && started.elapsed() < ENOUGH_TIME) {
        prepare();
        let round = Instant::now();
        let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
        times.push(round.elapsed());
        assert!(status.expect("it starts").success(), "{command:?} failed");
    }
    times.sort();
    Cost { milliseconds: times[times.len() / 2].as_secs_f64() * 1000.0, megabytes }
}

fn peak_megabytes(command: &Command) -> f64 {
    let mut timed = Command::new(dscc_testkit::tool("time").expect("GNU time"));
    timed.args(["--format", "\n%M"]).arg(command.get_program()).args(command.get_args());
    timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    timed.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    let output = timed.stdin(Stdio::null()).output().expect("GNU time starts");
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stderr.lines().last().and_then(|kilobytes| kilobytes.parse::<f64>().ok()).expect("a size") / 1024.0
}
