//! `dscc-runtime serve MODULE_FOLDER`: answers the generated classes until its input closes.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use dscc_model::{ENGINE_MARKER, FORMAT};

/// dscc looks for these bytes in an engine that it is given.
static FORMAT_MARK: [u8; ENGINE_MARKER.len() + 2] = {
    assert!(FORMAT < 10, "the mark has room for one digit");
    let mut mark = [b';'; ENGINE_MARKER.len() + 2];
    mark.split_at_mut(ENGINE_MARKER.len()).0.copy_from_slice(ENGINE_MARKER.as_bytes());
    mark[ENGINE_MARKER.len()] = b'0' + FORMAT as u8;
    mark
};

fn main() -> ExitCode {
    match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [verb, module] if verb == "serve" => {
            match dscc_engine::serve(Path::new(module), io::stdin().lock(), io::stdout().lock()) {
                Ok(()) => ExitCode::SUCCESS,
                Err(cause) => {
                    eprintln!("{cause}");
                    ExitCode::FAILURE
                }
            }
        }
        _ => {
            eprintln!("{}", String::from_utf8_lossy(std::hint::black_box(&FORMAT_MARK)));
            eprintln!("A package's classes start this as: dscc-runtime serve MODULE_FOLDER");
            ExitCode::from(2)
        }
    }
}
