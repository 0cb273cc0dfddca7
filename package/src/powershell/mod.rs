//! The PowerShell that dscc generates: the module of a package, and what local runs share with it.

mod classes;
mod local;
mod requests;

use dscc_model::{Configuration, Expr, Kind, Parameter, Problem, Resource};

pub(crate) use classes::{Class, Classes};
pub use local::{LOCAL_RUNNER, LocalFile, local_files};
pub use requests::{CannotRun, request};

use crate::needs_engine;

pub(crate) const MODULE_NAME: &str = "DsccResources";
/// Fixed, like all else that is not the user's: a package's hash is its identity.
pub(crate) const MODULE_VERSION: &str = "1.0.0";
pub(crate) const ENGINE_FILE: &str = "dscc-runtime";

/// The path in a package of one of the generated module's files.
pub(crate) fn in_module(file: &str) -> String {
    format!("Modules/{MODULE_NAME}/{file}")
}

/// Whether PowerShell ever runs it. A waiver outside the engine has no end, so it is settled at build time.
pub(crate) fn runs_in_powershell(resource: &Resource) -> bool {
    !resource.kind.runs_in_engine() && resource.waiver.is_none()
}

/// The parameter that is the whole of this expression.
pub(crate) fn bound_parameter<'a>(configuration: &'a Configuration, expr: &Expr) -> Option<&'a Parameter> {
    let Expr::Parameter(name) = expr else { return None };
    configuration.parameters.iter().find(|parameter| parameter.name == *name)
}

/// A property reaches a `pwsh` body as a variable, so it cannot have the name of one of PowerShell's own.
pub(crate) fn name_problem(kind: &str, property: &str) -> Option<Problem> {
    const RESERVED: &str = "args error executioncontext false home host input null pid psculture psedition pshome \
                            psitem shellid this true";
    RESERVED.split(' ').any(|reserved| reserved.eq_ignore_ascii_case(property)).then(|| {
        Problem::whole(format!(
            "`{kind}` cannot have a property `{property}`: PowerShell reserves `${property}`"
        ))
        .with_help("rename the property")
    })
}

/// The text files of the generated module, by their paths in the package.
pub(crate) fn module_files(configuration: &Configuration, classes: &Classes) -> Vec<(String, String)> {
    let mut files = vec![
        (in_module(&format!("{MODULE_NAME}.psd1")), classes.manifest()),
        (in_module(&format!("{MODULE_NAME}.psm1")), classes.module()),
    ];
    if needs_engine(configuration) {
        files.push((in_module("start-engine.sh"), shipped(include_str!("start-engine.sh"))));
    }
    if configuration.resources.iter().any(runs_in_powershell) {
        files.extend(runner_files(configuration));
        files.extend(requests::rechecks(configuration).map(|json| (in_module("rechecks.json"), json)));
    }
    files
}

/// The files of the imported modules, by their paths in the package.
pub(crate) fn bundled_files(configuration: &Configuration) -> impl Iterator<Item = (String, &[u8])> {
    configuration.modules.iter().flat_map(|module| {
        module.files.iter().map(|(path, content)| (format!("Modules/{}/{path}", module.name), &content[..]))
    })
}

/// The scripts that run a resource outside the engine, and the bodies of the `pwsh` types.
fn runner_files(configuration: &Configuration) -> Vec<(String, String)> {
    let mut files = std::collections::BTreeMap::from([
        (in_module("Runner.ps1"), shipped(include_str!("Runner.ps1"))),
        (in_module("Call.ps1"), shipped(include_str!("Call.ps1"))),
    ]);
    let mut seen = std::collections::HashSet::new();
    for resource in configuration.resources.iter().filter(|resource| runs_in_powershell(resource)) {
        if let Kind::Script(script) = &resource.kind
            && seen.insert(&script.name)
        {
            files.extend(
                requests::bodies(script).map(|(_, path, text)| (format!("Modules/{path}"), text.to_owned())),
            );
        }
    }
    files.into_iter().collect()
}

/// A checkout with CRLF line ends must build the same packages.
fn shipped(text: &str) -> String {
    text.replace("\r\n", "\n")
}
