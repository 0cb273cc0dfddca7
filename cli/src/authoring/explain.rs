//! `dscc explain`: the reference, in a terminal.

use anyhow::{Result, bail};
use dscc_compiler::Code;
use dscc_model::text;

use super::reference::{self, Page};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A diagnostic code such as E0401, or a resource type such as File; leave it out to list them all
    topic: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let mut page = Page::terminal();
    match args.topic.as_deref() {
        None => {
            page.heading(1, "Resource types");
            page.table(
                ["Type", "Manages"],
                dscc_resources::all().iter().map(|ty| [ty.name.into(), ty.summary.into()]),
            );
            page.heading(1, "Diagnostics");
            page.table(
                ["Code", "Meaning"],
                Code::ALL.iter().map(|code| [code.id().into(), code.title().into()]),
            );
        }
        Some(topic) => explain(topic, &mut page)?,
    }
    crate::output::data(page.finish().as_bytes())
}

fn explain(topic: &str, page: &mut Page) -> Result<()> {
    let types = dscc_resources::all();
    if let Some(code) = Code::named(topic) {
        reference::diagnostic(page, code);
    } else if let Some(ty) = types.iter().find(|ty| ty.name.eq_ignore_ascii_case(topic)) {
        reference::resource(page, ty);
    } else {
        let topics = types.iter().map(|ty| ty.name).chain(Code::ALL.iter().map(|code| code.id()));
        let guess =
            text::closest(topic, topics).map(|close| format!("did you mean `{close}`? ")).unwrap_or_default();
        bail!("`{topic}` is no diagnostic code and no resource type; {guess}`dscc explain` lists them");
    }
    Ok(())
}
