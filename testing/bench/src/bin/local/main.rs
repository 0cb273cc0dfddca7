//! Times `build`, `test` and `apply` beside PowerShell's start-up and CFEngine, and on awkward shapes.
//!
//! Usage: `local DSCC [peers|shapes|examples]`.

mod peers;
mod shapes;

use std::fs;

use dscc_bench::{Cost, measure};
use dscc_testkit::project::Project;

fn main() {
    let mut arguments = std::env::args().skip(1);
    let dscc = fs::canonicalize(arguments.next().expect("usage: local DSCC [PART]")).expect("a dscc binary");
    let (dscc, only) = (dscc.to_str().expect("a plain path"), arguments.next());
    for (name, part) in [("peers", peers::run as fn(&str)), ("shapes", shapes::run), ("examples", examples)] {
        if only.as_ref().is_none_or(|only| only == name) {
            part(dscc);
            println!();
        }
    }
}

fn build(project: &Project, arguments: &[&str]) -> Cost {
    measure(&mut project.command(&[&["build", "-o", "dist"], arguments].concat()), || {
        let _ = fs::remove_dir_all(project.path("dist"));
    })
}

fn examples(dscc: &str) {
    println!("| Example | `build` | Largest package |\n|---|--:|--:|");
    let mut folders: Vec<_> =
        fs::read_dir(dscc_testkit::example("")).expect("examples").flatten().map(|it| it.path()).collect();
    folders.sort();
    for folder in folders.iter().filter(|folder| folder.join("main.dsc").exists()) {
        let (project, parameters) = (Project::new(dscc), folder.join("example.params.json"));
        let mut arguments = vec![folder.to_str().expect("a plain path")];
        if parameters.exists() {
            arguments.extend(["--params", parameters.to_str().expect("a plain path")]);
        }
        let cost = build(&project, &arguments);
        let outputs = fs::read_dir(project.path("dist")).expect("outputs").flatten();
        let largest = outputs
            .filter(|it| it.path().extension().is_some_and(|it| it == "zip"))
            .flat_map(|it| it.metadata())
            .map(|it| it.len())
            .max();
        println!(
            "| {} | {cost} | {} kB |",
            folder.file_name().unwrap_or_default().display(),
            largest.unwrap_or(0) / 1000
        );
    }
}
