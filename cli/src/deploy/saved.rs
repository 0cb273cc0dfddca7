//! Writes and reads the file of a saved plan.

use std::path::Path;

use anyhow::{Context, Result};
use dscc_azure::plan::{Plan, SavedPlan, Stage};
use dscc_emitters::Desired;

use crate::output;

pub fn write(path: &Path, plan: &Plan, desired: &Desired) -> Result<()> {
    let text = serde_json::to_string_pretty(&SavedPlan::new(plan, Some(desired)))? + "\n";
    std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    output::note(format_args!("Saved the plan. `dscc deploy --plan {}` carries it out.", path.display()));
    Ok(())
}

/// Reads a plan that was made from this source, and gives it with the stage to carry out.
pub fn read(path: &Path, desired: &Desired, asked: Option<Stage>) -> Result<(SavedPlan, Option<Stage>)> {
    let read = || {
        let saved = SavedPlan::parse(&dscc_model::text::decode(&std::fs::read(path)?)?)?;
        saved.check_source(desired)?;
        let stage = saved.stage(asked)?;
        anyhow::Ok((saved, stage))
    };
    read().with_context(|| format!("cannot use the plan {}", path.display()))
}
