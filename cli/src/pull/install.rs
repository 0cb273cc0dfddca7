//! `dscc pull --install`: a systemd timer, written by dscc's own resources so that installing twice changes nothing.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dscc_compiler::Compilation;
use dscc_host::{SecretFiles, Store};
use dscc_model::{Configuration, Kind, Platform, Resource, Trigger, TriggerKind, Value, text};
use dscc_package::Package;
use dscc_runtime::{Options, Session};

use super::Args;
use super::delivery::Destination;
use super::fetch::Source;
use super::ownership::require_roots;
use super::trust::Trust;
use crate::local::Action;
use crate::local::stamp::Subject;
use crate::{Exit, output};

/// A URL can hold a signature, so it stays out of the unit, which anyone can read.
pub const SOURCE_VARIABLE: &str = "DSCC_PULL_SOURCE";
pub const DESTINATION_VARIABLE: &str = "DSCC_PULL_DELIVER";
/// Which configuration's report to replace, when the timer's source has never given a package.
pub const NAME_VARIABLE: &str = "DSCC_PULL_NAME";
const KEPT_VARIABLES: [&str; 11] = [
    "DSCC_STATE_DIR",
    "DSCC_IDENTITY_CLIENT_ID",
    "DSCC_IDENTITY_ENDPOINT",
    "DSCC_PWSH",
    "CURL_CA_BUNDLE",
    "SSL_CERT_FILE",
    "HTTPS_PROXY",
    "https_proxy",
    "http_proxy",
    "NO_PROXY",
    "no_proxy",
];

pub fn run(args: &Args, source: &Source, trust: &Trust, package: &Package, store: Store) -> Result<Exit> {
    ensure!(
        package.platform() == Platform::Linux,
        "{} is for Windows, so it cannot run here",
        package.name()
    );
    refuse_replaceable(args)?;
    // A value that binds to nothing should fail now, not every quarter of an hour.
    args.run.parameter_values(package.configuration(), &mut Compilation::default())?;

    let name = package.name().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let (unit, private) = (format!("/etc/systemd/system/dscc-pull-{name}"), format!("/etc/dscc/pull/{name}"));
    let mut resources = vec![
        file(
            "environment",
            &format!("{private}.env"),
            "0600",
            environment(args, source, package)?.as_bytes(),
        )?,
        file("service", &format!("{unit}.service"), "0644", service(args, &name, &private)?.as_bytes())?,
        file("timer", &format!("{unit}.timer"), "0644", timer(args, &name).as_bytes())?,
    ];
    if let Some(keyring) = &trust.keyring {
        resources.push(file("key", &format!("{private}.gpg"), "0644", &keyring.0)?);
    }
    let properties = [
        ("name", format!("dscc-pull-{name}.timer").into()),
        ("running", true.into()),
        ("enabled", true.into()),
    ];
    resources.push(Resource {
        depends_on: resources.iter().map(|file| file.id.clone()).collect(),
        // Until it reloads, systemd goes on running the service's old command line.
        triggers: ["service", "timer"]
            .map(|id| Trigger { kind: TriggerKind::Restart, source: id.into() })
            .into(),
        ..builtin("schedule", "Service", properties)?
    });

    let configuration =
        Configuration::new(format!("Pull_{name}"), package.version(), Platform::Linux, resources);
    let options = Options {
        store: store.clone(),
        assignment: Default::default(),
        parameters: Default::default(),
        wants_diffs: false,
        wants_evidence: true,
        powershell: None,
        supervisor: None,
    };
    let exit = args.run.show(
        &Session::new(&configuration, options).apply()?,
        Subject::Source(&configuration),
        Action::Apply,
    )?;
    SecretFiles::at(&store).add(&format!("{private}.env"))?;
    if exit == Exit::Done {
        output::note(format_args!("Follow its runs with: journalctl --unit dscc-pull-{name}"));
    }
    Ok(exit)
}

/// The timer runs as root, so whoever can replace its program or its values is root too.
fn refuse_replaceable(args: &Args) -> Result<()> {
    let dscc = std::env::current_exe()?;
    require_roots(&dscc).with_context(|| {
        let dscc = dscc.display();
        format!("the timer would run {dscc} as root; copy it with `install {dscc} /usr/local/bin`, and run that one")
    })?;
    let powershell = std::env::var_os("DSCC_PWSH").map(PathBuf::from).filter(|path| path.is_absolute());
    for path in args.run.parameters.files.iter().chain(&powershell) {
        require_roots(path).with_context(|| {
            format!("the timer would use {} as root; put it where only root can write", path.display())
        })?;
    }
    Ok(())
}

fn builtin<const N: usize>(id: &str, kind: &str, properties: [(&str, Value); N]) -> Result<Resource> {
    let kind = dscc_resources::named(kind).with_context(|| format!("there is no type {kind}"))?;
    Ok(Resource::new(id, Kind::Builtin(kind), properties.into_iter().collect()))
}

fn file(id: &str, path: &str, mode: &str, content: &[u8]) -> Result<Resource> {
    builtin(
        id,
        "File",
        [("path", path.into()), ("mode", mode.into()), ("content", Value::from_bytes(content))],
    )
}

fn environment(args: &Args, source: &Source, package: &Package) -> Result<String> {
    let destination = args.deliver.as_deref().map(Destination::parse).transpose()?;
    let kept = KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?)));
    let line = |(name, value): (&str, String)| {
        format!("{name}=\"{}\"\n", value.replace('\\', r"\\").replace('"', "\\\""))
    };
    Ok([(SOURCE_VARIABLE, source.to_string()), (NAME_VARIABLE, package.name().into())]
        .into_iter()
        .chain(destination.map(|it| (DESTINATION_VARIABLE, it.whole())))
        .chain(kept)
        .map(line)
        .collect())
}

fn service(args: &Args, name: &str, private: &str) -> Result<String> {
    let absolute = |path: &Path| std::path::absolute(path).map(|path| path.to_string_lossy().into_owned());
    let mut words = vec![absolute(&std::env::current_exe()?)?, "pull".into()];
    words.extend(args.sha256.iter().map(|hash| format!("--sha256={hash}")));
    words.extend(args.key.iter().map(|_| format!("--key={private}.gpg")));
    words.extend(args.identity.then(|| "--identity".into()));
    if args.apply {
        // A machine's turn in a window must leave time for a run.
        words.extend(["--apply".into(), format!("--every={}s", args.every.as_secs().max(1))]);
    }
    words.extend(args.run.parameters.texts.iter().map(|(name, value)| format!("--param={name}={value}")));
    words.extend(args.run.assignment.iter().map(|name| format!("--assignment={name}")));
    for path in &args.run.parameters.files {
        words.push(format!("--params={}", absolute(path)?));
    }
    if let Some(path) = &args.report {
        words.push(format!("--report={}", absolute(path)?));
    }
    Ok(format!(
        "[Unit]\nDescription=dscc pull of {name}\nWants=network-online.target\nAfter=network-online.target\n\n\
         [Service]\nType=oneshot\nEnvironmentFile={private}.env\nExecStart={}\n\
         # Drift is a finding, not a failure of the unit.\nSuccessExitStatus=3\nNice=10\n\
         # A package manager that dscc has started must be left to finish.\nKillMode=process\n",
        text::join(words.iter().map(|word| quote(word)), " ")
    ))
}

fn timer(args: &Args, name: &str) -> String {
    let every = args.every.as_millis().max(1000);
    format!(
        "[Unit]\nDescription=Regular dscc pull of {name}\n\n\
         [Timer]\nOnActiveSec=1s\nOnUnitInactiveSec={every}ms\nRandomizedDelaySec={}ms\nAccuracySec=1s\n\n\
         [Install]\nWantedBy=timers.target\n",
        every / 5
    )
}

/// One word of `ExecStart`, which systemd must neither split nor expand.
fn quote(word: &str) -> String {
    let escaped = word.chars().map(|c| match c {
        '%' | '$' => format!("{c}{c}"),
        '"' | '\\' => format!("\\{c}"),
        c if c.is_ascii_control() => format!("\\x{:02x}", u32::from(c)),
        c => c.into(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
