//! Small configurations, modules and engines for the tests.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use dscc_model::*;
use dscc_package::modules::{Definition, read_folder};
use dscc_package::{Engine, Knowledge, Package};
pub use dscc_testkit::files_under;

/// The headers of a static x86_64 program, and then `body`.
pub fn elf(body: &str) -> Vec<u8> {
    let mut program = vec![0; 64 + 56];
    program[..6].copy_from_slice(b"\x7fELF\x02\x01");
    for (at, value) in [(6, 1), (16, 2), (18, 62), (32, 64), (54, 56), (56, 1), (64, 1)] {
        program[at] = value;
    }
    [program, body.into()].concat()
}

pub fn engine() -> Engine {
    Engine::from_bytes(&elf(&Knowledge::current().description())).unwrap()
}

pub fn write(configuration: &Configuration) -> Package {
    dscc_package::write(configuration, Some(&engine())).unwrap_or_else(|error| panic!("{error}"))
}

pub fn text_of(package: &Package, path: &str) -> String {
    String::from_utf8(package.read(path).unwrap()).unwrap()
}

pub fn unpack(package: &Package) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for entry in package.entries() {
        put(&folder.path().join(entry.path()), &package.read(entry.path()).unwrap());
    }
    folder
}

pub fn put(path: &Path, content: &[u8]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

/// What one of the PowerShell scripts beside the tests prints.
pub fn run_script(pwsh: &Path, script: &str, argument: &Path) -> String {
    let output = std::process::Command::new(pwsh)
        .args(["-NoProfile", "-NonInteractive", "-File"])
        .args([&dscc_testkit::workspace().join("package/tests").join(script), argument])
        .envs(dscc_testkit::host::QUIET_POWERSHELL)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn configuration(resources: impl IntoIterator<Item = Resource>) -> Configuration {
    Configuration::new("Sample", "1.2.3", Platform::Linux, resources.into_iter().collect())
}

pub fn parameter(name: &str, default: &str) -> Parameter {
    Parameter { name: name.into(), ty: Type::String, default: Some(default.into()), description: None }
}

pub fn resource<const N: usize>(id: &str, kind: &Kind, properties: [(&str, Expr); N]) -> Resource {
    Resource::new(id, kind.clone(), properties.into_iter().collect())
}

pub fn file(id: &str, content: impl Into<Expr>) -> Resource {
    let kind = Kind::Builtin(dscc_resources::named("File").unwrap());
    resource(id, &kind, [("path", "/etc/motd".into()), ("content", content.into())])
}

pub fn script_type(
    name: &str,
    interpreter: Interpreter,
    properties: Vec<Property>,
    test: &str,
    set: Option<&str>,
) -> ScriptType {
    let body = |text: &str| Script { interpreter, text: text.into() };
    ScriptType {
        name: name.into(),
        properties,
        get: None,
        test: Some(body(test)),
        set: set.map(body),
        timeout: ScriptType::DEFAULT_TIMEOUT,
        user: None,
    }
}

pub fn files<const N: usize>(files: [(&str, &str); N]) -> BTreeMap<String, Arc<[u8]>> {
    files.into_iter().map(|(path, text)| (path.into(), text.as_bytes().into())).collect()
}

/// A class-based module that uses every kind of declaration.
pub fn notes_folder() -> std::path::PathBuf {
    dscc_testkit::workspace().join("package/tests/modules/Notes")
}

pub fn notes() -> Definition {
    read_folder(files_under(&notes_folder())).unwrap()
}

pub fn imported(module: &Definition, name: &str) -> Kind {
    Kind::Imported(module.resource(name).unwrap().clone())
}

/// One of everything that a package can hold.
pub fn everything() -> Configuration {
    let notes = notes();
    let properties = vec![
        Property::key("name", Type::String, "Which one."),
        Property::optional("tags", Type::list(Type::String), ""),
        Property::optional("count", Type::INT, ""),
    ];
    let pwsh =
        Kind::Script(script_type("Greeting", Interpreter::Pwsh, properties, "$true\n", Some("\n")).into());
    let margin = |width: i64| Value::map([("Side", "Left".into()), ("Width", width.into())]);
    let waiver = Some(Waiver { reason: "Not yet".into(), until: None });
    let resources = [
        Resource { title: Some("Shown at login.".into()), ..file("motd", Expr::Parameter("banner".into())) },
        Resource { depends_on: vec!["motd".into()], ..file("copy[a b]", "a \"q\" \\ é 😀\r\n") },
        file("logo", Value::from_bytes(b"\xff\x00")),
        Resource {
            depends_on: vec!["logo".into()],
            ..resource(
                "hello",
                &pwsh,
                [
                    ("name", Expr::Parameter("who".into())),
                    ("tags", Value::from(vec![]).into()),
                    ("count", 2_i64.into()),
                ],
            )
        },
        Resource { waiver, ..resource("later", &pwsh, [("name", "x".into())]) },
        resource(
            "note[1]",
            &imported(&notes, "Note"),
            [("Path", "/tmp/note".into()), ("Text", Expr::Parameter("text".into()))],
        ),
        resource(
            "layout",
            &imported(&notes, "Layout"),
            [
                ("Name", "wide".into()),
                ("Margins", Value::list([margin(1), margin(2)]).into()),
                ("Labels", Value::map([("a", "b".into())]).into()),
                ("Bytes", u64::MAX.to_string().into()),
            ],
        ),
    ];
    let parameters = vec![parameter("banner", "Hi"), parameter("who", "world"), parameter("text", "note")];
    Configuration { parameters, modules: vec![notes.module], ..configuration(resources) }
}

/// The text with a few pieces cut out, and others of its own put in their place.
pub fn mangled(text: &str) -> impl proptest::strategy::Strategy<Value = String> + use<> {
    use proptest::prelude::*;
    let original: Vec<char> = text.chars().collect();
    let edit = (0..original.len(), 0..6_usize, 0..original.len(), 0..6_usize);
    prop::collection::vec(edit, 1..4).prop_map(move |edits| {
        let mut text = original.clone();
        for (at, cut, from, length) in edits {
            let cut = at.min(text.len())..(at + cut).min(text.len());
            text.splice(cut, original[from..].iter().take(length).copied());
        }
        text.into_iter().collect()
    })
}

/// All of [`everything`] that needs no engine, and a list that the agent would alter.
pub fn everything_plain() -> Configuration {
    let mut plain = everything();
    plain.parameters.remove(0);
    plain.resources.retain(|resource| !resource.kind.runs_in_engine());
    plain.resources[0].depends_on.clear();
    let words = [("Name", "gaps".into()), ("Words", Value::list(["a", "", "b"]).into())];
    plain.resources.push(resource("gaps", &imported(&notes(), "Layout"), words));
    plain
}
