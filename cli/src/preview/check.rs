//! `dscc check --facts`: the errors that machines would meet, at their lines in the source.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use dscc_compiler::{Compilation, limits};
use dscc_model::{Project, Site, text};

use super::answers::Answers;
use super::facts_file::Facts;
use super::finish::{Failure, Finished};
use super::subject::assigned_values;
use crate::{local, output};

const MOST_NAMED: usize = 10;

#[derive(Debug, clap::Args)]
pub struct MachineArgs {
    /// Also find the errors that would arise on machines with these facts, which `dscc facts` has saved
    #[arg(long, value_name = "FILE", num_args = 1..)]
    facts: Vec<PathBuf>,

    /// Try the --facts files on this configuration only
    #[arg(long, value_name = "NAME", requires = "facts")]
    configuration: Option<String>,
}

impl MachineArgs {
    pub fn check(&self, project: &Project, compilation: &mut Compilation) -> Result<()> {
        let configurations = match &self.configuration {
            Some(name) => std::slice::from_ref(local::choose(&project.configurations, Some(name))?),
            None => &project.configurations,
        };
        let mut open = BTreeSet::new();
        for path in &self.facts {
            let facts = Facts::read(path)?;
            let fitting: Vec<_> = configurations.iter().filter(|it| it.platform == facts.platform).collect();
            let (file, platform) = (&facts.name, facts.platform);
            ensure!(
                !fitting.is_empty(),
                "{file} is from a {platform} machine, and no configuration is for one"
            );
            for configuration in fitting {
                let mut sets = assigned_values(project, configuration);
                if sets.is_empty() {
                    sets.push(("", configuration.parameter_values(None)));
                }
                let are_several = sets.len() > 1;
                for (assignment, parameters) in sets {
                    let mut whose = whose(Some(&facts));
                    if are_several {
                        whose += &format!(" and the parameters of `{assignment}`");
                    }
                    let finished = Finished::of(configuration, &Answers { facts: Some(&facts), parameters });
                    report(&finished, &whose, compilation);
                    let in_force = finished.instances.iter().filter(|it| it.waiver.is_none());
                    let unchecked = in_force.filter(|it| it.is_open() && it.failures.is_empty());
                    open.extend(unchecked.map(|it| &it.resource.id));
                }
            }
        }
        if !open.is_empty() {
            let more = if open.len() > MOST_NAMED {
                format!(" and {} more", open.len() - MOST_NAMED)
            } else {
                String::new()
            };
            let names = text::join(open.iter().take(MOST_NAMED), ", ");
            output::note(format_args!(
                "These were checked only in part, because they need a secret, a private file or a parameter: {}{more}.",
                output::printable(&names)
            ));
        }
        Ok(())
    }
}

/// Completes "`motd` would fail …".
pub fn whose(facts: Option<&Facts>) -> String {
    facts.map_or("with these parameters".into(), |facts| format!("with the facts in {}", facts.name))
}

/// The items of one `for` tend to fail alike, so each place is reported once.
pub fn report(finished: &Finished, whose: &str, compilation: &mut Compilation) {
    let mut reported = HashSet::new();
    for instance in &finished.instances {
        for Failure { code, property, message } in &instance.failures {
            let (configuration, id) = (finished.configuration.name.clone(), instance.resource.id.clone());
            let site = Site::Resource { configuration, id, property: property.clone() };
            let is_full = compilation.has_errors() && compilation.diagnostics.len() >= limits::DIAGNOSTICS;
            if !is_full && reported.insert(site.clone()) {
                let message = format!("`{}` would fail {whose}: {message}", instance.id);
                compilation.report(*code, &site, output::printable(&message), None);
            }
        }
    }
}
