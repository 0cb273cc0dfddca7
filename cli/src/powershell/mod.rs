//! Runs imported and `pwsh` resources on this machine, through one PowerShell process.

mod process;
mod syntax;

use dscc_model::credentials::{self, Author};
use dscc_model::{Configuration, Expr, Platform, Properties, Reason, Resource};
use dscc_package::powershell::request;
use dscc_runtime::{Parameters, PowerShell};

use process::{Process, Reply};
pub use syntax::check_syntax;

/// Starts PowerShell only when a resource needs it, and again if it ends.
pub struct Pwsh<'a> {
    configuration: &'a Configuration,
    process: Option<Process>,
    /// Why PowerShell cannot be started. It is tried only once.
    obstacle: Option<String>,
}

impl<'a> Pwsh<'a> {
    pub fn new(configuration: &'a Configuration) -> Self {
        Pwsh { configuration, process: None, obstacle: wrong_platform(configuration.platform) }
    }

    fn call(&mut self, verb: &str, resource: &Resource, parameters: &Parameters) -> Result<Reply, String> {
        if let Some(obstacle) = &self.obstacle {
            return Err(obstacle.clone());
        }
        let request = request(resource, &finished(resource, parameters)?);
        let request = request.map_err(|cause| format!("it cannot be run here: {cause}"))?;
        let mut process = match self.process.take() {
            Some(process) => process,
            None => {
                Process::start(self.configuration).inspect_err(|cause| self.obstacle = Some(cause.clone()))?
            }
        };
        #[cfg(target_os = "linux")]
        if verb == "set" {
            process.record_as_running(resource.time_limit());
        }
        // PowerShell keeps the resource's own deadline; this one is for when it cannot.
        let mut reply = process.call(verb, &request, resource.time_limit() * 3)?;
        for phrase in &mut reply.phrases {
            *phrase = credentials::mask(phrase, credentials::find(phrase, Author::Program)).into_owned();
        }
        self.process = Some(process);
        Ok(reply)
    }
}

impl PowerShell for Pwsh<'_> {
    fn test(&mut self, resource: &Resource, parameters: &Parameters) -> Result<(bool, Vec<Reason>), String> {
        let Reply { status, phrases } = self.call("get", resource, parameters)?;
        if !matches!(status.as_str(), "compliant" | "drifted") {
            return Err(phrases.join(" "));
        }
        let reasons = phrases.into_iter().map(|phrase| Reason::new(resource.kind.name(), &status, phrase));
        Ok((status == "compliant", reasons.collect()))
    }

    fn set(&mut self, resource: &Resource, parameters: &Parameters) -> Result<(), String> {
        let Reply { status, phrases } = self.call("set", resource, parameters)?;
        match status.as_str() {
            "corrected" => {}
            "restart" => crate::output::warning(format_args!(
                "{}: restart needed; dscc restarts no machine",
                resource.id
            )),
            _ => return Err(phrases.join(" ")),
        }
        Ok(())
    }
}

fn wrong_platform(wanted: Platform) -> Option<String> {
    let (name, is_here) = match wanted {
        Platform::Linux => ("Linux", cfg!(target_os = "linux")),
        Platform::Windows => ("Windows", cfg!(windows)),
    };
    (!is_here).then(|| format!("the configuration is for {name}, which this machine does not run"))
}

/// The properties with each policy parameter replaced by its value, as Azure would bind it.
fn finished(resource: &Resource, parameters: &Parameters) -> Result<Properties, String> {
    let finish = |(property, expr): (&str, &Expr)| {
        let Expr::Parameter(name) = expr else { return Ok((property.to_owned(), expr.clone())) };
        let value = parameters.get(name).cloned().unwrap_or_else(|| Err(format!("`{name}` has no value")))?;
        Ok((property.to_owned(), value.into()))
    };
    resource.properties.iter().map(finish).collect()
}
