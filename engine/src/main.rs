//! `dscc-runtime serve MODULE_FOLDER` answers the generated classes until its input closes, and
//! `dscc-runtime describe` prints what this engine knows.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

/// dscc finds these bytes in an engine that it is given, without running it.
static DESCRIPTION: &str = include_str!(concat!(env!("OUT_DIR"), "/description"));

fn main() -> ExitCode {
    let outcome = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [verb, module] if verb == "serve" => dscc_engine::serve(Path::new(module)),
        // Without the hint, the compiler could keep only the part that is printed.
        [verb] if verb == "describe" => {
            writeln!(io::stdout(), "{}", std::hint::black_box(DESCRIPTION).trim_end_matches('\0'))
        }
        _ => {
            eprintln!(
                "usage: dscc-runtime describe\nA package's classes start it as: dscc-runtime serve MODULE_FOLDER"
            );
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("{cause}");
            ExitCode::FAILURE
        }
    }
}
