//! How the run loop reaches PowerShell, which alone can run `pwsh` bodies and imported resources.

use dscc_host::{Error, Result};
use dscc_model::{Properties, Resource};

/// A PowerShell that has loaded the package's `Runner.ps1`.
pub trait PowerShell {
    /// Passes `get` or `set` to `Invoke-DsccRequest`, with finished properties, and gives its reply. An error
    /// says why there is none, and holds no value.
    fn call(&self, verb: &str, resource: &Resource, properties: &Properties) -> Result<String, String>;
}

/// The reply to a Set that would like the machine restarted.
pub const ASKS_FOR_RESTART: &str = "restart";

/// Whether the resource complies, and what it said.
pub(crate) fn test(
    powershell: Option<&dyn PowerShell>,
    resource: &Resource,
    properties: &Properties,
) -> Result<(bool, Vec<String>)> {
    let (status, phrases) = call(powershell, "get", resource, properties)?;
    match status.as_str() {
        "compliant" => Ok((true, phrases)),
        "drifted" => Ok((false, phrases)),
        _ => Err(Error::new("PowerShell could not test it").quoting(&phrases.join(" "))),
    }
}

pub(crate) fn set(
    powershell: Option<&dyn PowerShell>,
    resource: &Resource,
    properties: &Properties,
) -> Result<()> {
    let (status, phrases) = call(powershell, "set", resource, properties)?;
    match status.as_str() {
        "done" | ASKS_FOR_RESTART => Ok(()),
        _ => Err(Error::new("PowerShell could not set it").quoting(&phrases.join(" "))),
    }
}

fn call(
    powershell: Option<&dyn PowerShell>,
    verb: &str,
    resource: &Resource,
    properties: &Properties,
) -> Result<(String, Vec<String>)> {
    let powershell = powershell.ok_or_else(|| Error::new("this run has no PowerShell"))?;
    let reply = powershell.call(verb, resource, properties).map_err(Error::new)?;
    let mut fields = reply.split('\t').map(str::to_owned);
    Ok((fields.next().unwrap_or_default(), fields.collect()))
}
