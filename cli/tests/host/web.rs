//! A project with one configuration, `Web`, that manages the files under its own `out`.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;

use dscc_package::Package;
use dscc_package::results::{self, Results};
use dscc_testkit::host::{Host, Run};
use dscc_testkit::project::{Outcome, Project};
use dscc_testkit::{files_under, tools_dir, workspace};

pub struct Web(Project);

impl Web {
    /// `around` is top-level source. The class-based test module is at `modules/Notes`.
    pub fn build(platform: &str, around: &str, body: &str) -> Web {
        let source = format!(
            "{around}\nconfiguration Web {{\nplatform = \"{platform}\"\nversion = \"1.0.0\"\n{body}\n}}\n"
        );
        let web = Web(Project::new(env!("CARGO_BIN_EXE_dscc")).source("main.dsc", &source));
        for (path, content) in files_under(&workspace().join("package/tests/modules")) {
            web.write(&format!("modules/{path}"), content);
        }
        web.reset();
        web.run(&["build"]).exits(0);
        web
    }

    /// Empties the managed folder and forgets the engine's state.
    pub fn reset(&self) {
        for folder in ["out", "state"] {
            let _ = fs::remove_dir_all(self.path(folder));
        }
        fs::create_dir(self.path("out")).unwrap();
    }

    pub fn managed(&self) -> BTreeMap<String, String> {
        let files = files_under(&self.path("out")).into_iter();
        files.map(|(path, content)| (path, String::from_utf8_lossy(&content).into_owned())).collect()
    }

    /// A local `test` or `apply`, as JSON, with the installed PowerShell.
    pub fn local(&self, arguments: &[&str]) -> Outcome {
        let mut command = self.command(arguments);
        let installed = Some(tools_dir().join("bin/pwsh")).filter(|pwsh| pwsh.exists());
        self.outcome(command.args(["--format", "json"]).envs(installed.map(|pwsh| ("DSCC_PWSH", pwsh))))
    }

    /// What `dscc status` would learn from the run's report, as `id=status id=status`.
    #[track_caller]
    pub fn statuses(&self, run: &Run) -> String {
        let package = Package::open(fs::read(self.path("dist/Web.zip")).unwrap()).unwrap();
        let resources = &package.configuration().resources;
        let results = results::read([run.phrases().as_str()], package.digest().unwrap(), resources.len());
        let Results::Complete(statuses) = results else { panic!("{results:?}: {run:#?}") };
        dscc_model::text::join(
            resources.iter().zip(statuses).map(|(it, status)| format!("{}={}", it.id, status.word())),
            " ",
        )
    }

    pub fn host(&self) -> Option<Host> {
        Some(Host::new(self.path("dist/Web.zip"))?.env("DSCC_STATE_DIR", self.path("state")))
    }

    /// With the parameters that [`assignment`] gives.
    pub fn assigned_host(&self) -> Option<Host> {
        Some(
            self.host()?
                .assign(&self.path("dist/web.definition.json"), &self.path("dist/web.assignment.json")),
        )
    }
}

impl Deref for Web {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

/// The blocks that assign `Web` with these parameters.
pub fn assignment(parameters: &str) -> String {
    let scope = "/subscriptions/00000000-0000-0000-0000-000000000001";
    format!(
        r#"
azure {{
  project = "host"
  scope = "{scope}"
  location = "uksouth"
  storage_account = "{scope}/resourceGroups/ops/providers/Microsoft.Storage/storageAccounts/hostops"
}}
assignment web {{
  configuration = Web
  scope = "{scope}"
  mode = "auto_correct"
  parameters = {{ {parameters} }}
}}
"#
    )
}
