//! Keeps a resource that hangs or crashes the engine from hiding all the others.
//!
//! The engine says which resource it lost, and exits. The class then repeats its request to a new engine, with
//! that [`Loss`] added, and the resource is unknown without being tried again.

use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::protocol::write_line;

/// For reading the package and waiting for the lock.
const OWN_LIMIT: Duration = Duration::from_secs(900);
const BETWEEN_LOOKS: Duration = Duration::from_secs(5);

/// The deadline of the work in hand, and the position of its resource.
static WORK: Mutex<Option<(Instant, Option<usize>)>> = Mutex::new(None);

/// `lost=POSITION:hung` or `lost=POSITION:crashed`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Loss {
    pub position: usize,
    has_hung: bool,
}

impl Loss {
    pub fn parse(field: &str) -> Option<Self> {
        let (position, how) = field.strip_prefix("lost=")?.split_once(':')?;
        Some(Self { position: position.parse().ok()?, has_hung: how == "hung" })
    }

    pub fn cause(self) -> &'static str {
        if self.has_hung {
            "it did not finish in time, so dscc went on without it"
        } else {
            "dscc hit a bug of its own here"
        }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lost={}:{}", self.position, if self.has_hung { "hung" } else { "crashed" })
    }
}

pub fn start() {
    own_work();
    // A panic's message could quote a secret, so only its place is told.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("a bug at {}", panic.location().map(ToString::to_string).unwrap_or_default());
        give_up(work().and_then(|(_, position)| position), false)
    }));
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(BETWEEN_LOOKS);
            if let Some((deadline, position)) = work()
                && Instant::now() > deadline
            {
                eprintln!("it did not finish in time");
                give_up(position, true);
            }
        }
    });
}

pub fn own_work() {
    note(Some((Instant::now() + OWN_LIMIT, None)));
}

pub fn resource(position: usize, limit: Duration) {
    note(Some((Instant::now() + limit, Some(position))));
}

/// The engine may wait for its next request for ever.
pub fn rest() {
    note(None);
}

fn note(work: Option<(Instant, Option<usize>)>) {
    *WORK.lock().unwrap_or_else(PoisonError::into_inner) = work;
}

fn work() -> Option<(Instant, Option<usize>)> {
    *WORK.lock().unwrap_or_else(PoisonError::into_inner)
}

fn give_up(position: Option<usize>, has_hung: bool) -> ! {
    if let Some(position) = position {
        let _ = write_line(&Loss { position, has_hung }.to_string());
    }
    std::process::exit(3)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAULT: &str = "DSCC_TEST_FAULT";

    /// Runs itself again as the engine that meets the fault, since giving up ends the process.
    #[test]
    fn a_resource_that_crashes_or_hangs_is_named() {
        if let Ok(fault) = std::env::var(FAULT) {
            start();
            resource(3, if fault == "hung" { Duration::ZERO } else { OWN_LIMIT });
            assert_eq!(fault, "hung", "dummy-marker");
            loop {
                std::thread::park();
            }
        }
        for fault in ["crashed", "hung"] {
            let mut engine = std::process::Command::new(std::env::current_exe().unwrap());
            let output = engine.args(["--nocapture", "crashes_or_hangs"]).env(FAULT, fault).output().unwrap();
            let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
            assert!(said.ends_with(&format!("lost=3:{fault}\n")) && !said.contains("dummy-marker"), "{said}");
        }
    }
}
