//! Times the language server on a project of 1,000 resources, and of ten times that: `editor DSCC`.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use dscc_testkit::editor::{Editor, uri};

const ROUNDS: usize = 21;

/// A project with `typed` as the last lines of its last resource, and where they end.
fn project(resources: usize, typed: &str) -> (String, usize) {
    let mut text = String::from("configuration Big {\n  platform = \"linux\"\n  version  = \"1.0.0\"\n");
    for n in 1..resources {
        let _ = write!(
            text,
            "\n  File f{n} {{\n    path    = \"/srv/f{n}\"\n    content = \"text {n}\\n\"\n    mode    = \"0644\"\n  }}\n"
        );
    }
    text = text + "\n  File last {\n    path = \"/srv/last\"\n    " + typed;
    let cursor = text.len();
    (text + "\n  }\n}\n", cursor)
}

fn row(what: &str, resources: usize, mut times: Vec<Duration>) {
    times.sort();
    let ms = |time: Duration| time.as_secs_f64() * 1000.0;
    println!("| {what} | {resources} | {:.1} ms | {:.1} ms |", ms(times[ROUNDS / 2]), ms(times[ROUNDS - 1]));
}

fn main() {
    let dscc = PathBuf::from(std::env::args_os().nth(1).expect("usage: editor DSCC"));
    let folder = tempfile::tempdir().expect("a temporary folder");
    let main = uri(&folder.path().join("main.dsc"));
    println!("| From a keystroke to | Resources | Median | Slowest of {ROUNDS} |\n|---|---|---|---|");
    for resources in [1_000, 10_000] {
        let mut editor = Editor::start(&dscc);
        editor.open(&main, &project(resources, "").0);
        for (what, typed, errors, completion) in [
            ("Diagnostics, none", "mode = \"0600\"", 0, None),
            ("Diagnostics, a misspelt property", "mdoe = \"0600\"", 1, None),
            (
                "Diagnostics, a missing brace",
                "}\n  File open {\n    path = \"/srv/open\"\n  File other {\n    path = \"/srv/other\"",
                1,
                None,
            ),
            ("Diagnostics and completion of a property", "ow", 1, Some("owner")),
            ("Diagnostics and completion of a reference", "depends_on = [f", 1, Some("f1")),
        ] {
            let (text, cursor) = project(resources, typed);
            let keystroke = |_| {
                let start = Instant::now();
                let diagnostics = editor.change(&main, &text);
                let offers = completion.map(|_| editor.request_at("completion", &main, &text, cursor));
                let time = start.elapsed();
                assert_eq!(
                    diagnostics.as_array().map_or(0, Vec::len).min(1),
                    errors,
                    "{what}: {diagnostics}"
                );
                if let (Some(offers), Some(wanted)) = (offers, completion) {
                    assert!(
                        offers.as_array().is_some_and(|all| all.iter().any(|offer| offer["label"] == wanted)),
                        "{what}"
                    );
                }
                time
            };
            row(what, resources, (0..ROUNDS).map(keystroke).collect());
        }
    }
}
