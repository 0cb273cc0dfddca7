//! Reading DSC modules, and what the agent cannot run of them.

use dscc_model::dsc::{self, ResourceType};
use dscc_model::{Platform, Presence, Type, Value, text};
use dscc_package::modules::{Definition, read_folder, read_nupkg};
use dscc_testkit::{reference, seeded, snapshots, tool};
use proptest::prelude::*;

use crate::archive::zip_of;
use crate::samples::*;

const MANIFEST: &str = "@{ ModuleVersion = '1.0'; RootModule = '.\\m.psm1'; DscResourcesToExport = '*' }";

fn with_classes(source: &str) -> Definition {
    read_folder(files([("M.psd1", MANIFEST), ("M.psm1", source)])).unwrap()
}

/// One line for each property, as `describe_module.ps1` prints them.
fn described(resource: &ResourceType) -> Vec<String> {
    let name = &resource.friendly_name;
    let settable = resource.properties.iter().map(|property| {
        let access = match (property.is_key, &property.presence) {
            (true, _) => "key",
            (_, Presence::Required) => "required",
            _ => "write",
        };
        format!("{name}.{} {access} {}", property.name, property.ty)
    });
    let read_only = resource.read_only.iter().map(|property| format!("{name}.{property} read"));
    let credentials =
        resource.credentials.iter().map(|credential| format!("{name}.{} credential", credential.path));
    settable.chain(read_only).chain(credentials).collect()
}

#[test]
fn classes_become_checked_types() {
    let notes = notes();
    assert_eq!((notes.module.name.as_str(), notes.module.version.as_str()), ("Notes", "1.4.0"));
    let restarting = notes.resources.iter().filter(|it| it.may_ask_for_restart).map(|it| &it.friendly_name);
    assert_eq!(restarting.collect::<Vec<_>>(), ["Layout"]);
    let lines = text::join(notes.resources.iter().flat_map(|it| described(it)), "\n");
    snapshots("package").bind(|| insta::assert_snapshot!("notes_module", lines));
}

#[test]
fn real_powershell_reads_the_same_schema() {
    let Some(pwsh) = tool("pwsh") else { return };
    // DSCC_DSC_MODULES may name more module folders to compare, separated like PATH.
    let more = std::env::var_os("DSCC_DSC_MODULES").unwrap_or_default();
    for folder in std::env::split_paths(&more).filter(|it| it.is_dir()).chain([notes_folder()]) {
        let definition = read_folder(files_under(&folder)).unwrap();
        let manifest = folder.join(format!("{}.psd1", definition.module.name));
        let printed = run_script(&pwsh, "describe_module.ps1", &manifest);
        let mut theirs: Vec<_> = printed.lines().collect();
        let mut ours: Vec<_> = definition.resources.iter().flat_map(|it| described(it)).collect();
        ours.push(format!("version {}", definition.module.version));
        theirs.sort();
        ours.sort();
        assert_eq!(ours, theirs);
    }
}

#[test]
fn the_reference_modules_read() {
    let Some(root) = reference("public-mof") else { return };
    let read = |name: &str| read_folder(files_under(&root.join(name))).unwrap();
    let [common, security, audit] = ["PSDscResources", "SecurityPolicyDsc", "AuditPolicyDsc"].map(read);
    assert_eq!(
        [&common, &security, &audit].map(|it| (it.resources.len(), it.unusable.len())),
        [(12, 0), (4, 0), (4, 0)]
    );

    let registry = common.resource("registry").unwrap();
    assert_eq!(
        (registry.class_name.as_str(), registry.module_version.as_str()),
        ("MSFT_RegistryResource", "2.12.0.0")
    );
    let lines = [
        described(registry),
        described(common.resource("Service").unwrap()),
        described(common.resource("Script").unwrap()),
        described(security.resource("SecurityOption").unwrap()),
    ]
    .concat();
    for expected in [
        "Registry.Key key string",
        "Registry.ValueData write list<string>",
        "Registry.Ensure write \"Present\" | \"Absent\"",
        "Service.StartupTimeout write int(0..4294967295)",
        "Script.Result read",
        "Script.Credential credential",
        "SecurityOption.Network_access_Restrict_clients_allowed_to_make_remote_calls_to_SAM write list<{ Identity: string?, Permission: (\"Allow\" | \"Deny\")? }>",
    ] {
        assert!(lines.iter().any(|line| line == expected), "{expected} is not in {lines:#?}");
    }
    assert!(registry.refusal(Platform::Windows).is_none());
    assert!(registry.refusal(Platform::Linux).unwrap().message.contains("only class-based"));
}

#[test]
fn a_module_is_the_same_however_it_is_delivered() {
    let plain = notes();
    let original = files_under(&notes_folder());
    let packed: Vec<_> =
        original.iter().map(|(path, content)| (path.replace('/', "%2F"), &content[..])).collect();
    let extra = ["Notes.nuspec", "[Content_Types].xml", "_rels/.rels", "package/services/metadata/x.psmdcp"];
    let nupkg = zip_of(
        packed
            .iter()
            .map(|(path, content)| (path.as_str(), *content))
            .chain(extra.map(|path| (path, &b"x"[..]))),
    );
    assert_eq!(read_nupkg(&nupkg).unwrap().module, plain.module);

    let mut saved: std::collections::BTreeMap<_, _> =
        original.iter().map(|(path, it)| (format!("1.4.0/{path}"), it.clone())).collect();
    saved.extend(files([("1.4.0/PSGetModuleInfo.xml", "today"), (".git/HEAD", "main")]));
    assert_eq!(read_folder(saved).unwrap().module, plain.module);

    let as_windows_saves = |content: &[u8]| {
        let text = format!("\u{feff}{}", String::from_utf8_lossy(content).replace('\n', "\r\n"));
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let utf16 = original.iter().map(|(path, content)| (path.clone(), as_windows_saves(content))).collect();
    assert_eq!(read_folder(utf16).unwrap().resources, plain.resources);

    let climbing = zip_of([("M.psd1", MANIFEST.as_bytes()), ("%2E%2E/x", b"")]);
    assert!(read_nupkg(&climbing).unwrap_err().to_string().contains("must stay inside"));
}

#[test]
fn required_modules_have_version_ranges() {
    let manifest = "@{ ModuleVersion = '1.0'
        RootModule = if ($PSEdition -eq 'Core') { 'a.dll' }
                     else { 'b.dll' }
        RequiredModules = 'A', @{ ModuleName = 'B'; ModuleVersion = '1.2' },
            @{ ModuleName = \"C\"; RequiredVersion = '2.0.0' }, @{ ModuleName = 'D'; MaximumVersion = '1.*' } }";
    let requires = read_folder(files([("M.psd1", manifest)])).unwrap().requires;
    assert_eq!(text::join(&requires, ", "), "A, B 1.2 or later, C 2.0.0, D 1.* or earlier");
    let accepting = |version| requires.iter().map(|it| it.accepts(version)).collect::<Vec<_>>();
    assert_eq!(accepting("1.10"), [true, true, false, true]);
    assert_eq!(accepting("2.0"), [true, true, true, false]);
    assert_eq!(accepting("1.1.9"), [true, false, false, true]);
}

#[test]
fn a_module_that_cannot_be_read_names_the_file_and_the_cause() {
    let schema = "DscResources/R/R.schema.mof";
    let unclosed = format!("[DscResource()] class A : {}", "a[".repeat(100));
    let deep = format!("[DscResource()] {}", "{ (".repeat(200_000));
    for (given, expected) in [
        (files([("README.md", "")]), "there is no module manifest"),
        (
            files([("1.0/M.psd1", MANIFEST), ("2.0/M.psd1", MANIFEST)]),
            "several module manifests (1.0/M.psd1, 2.0/M.psd1)",
        ),
        (files([("M.psd1", "@{ ModuleVersion = 'one' }")]), "`M.psd1`: `ModuleVersion` is not a version"),
        (files([("M.psd1", "@{\n  Author = 'open\n}")]), "`M.psd1`, line 2, column 12"),
        (files([("M.psd1", MANIFEST), ("M.psm1", "[DscResource()]\nclass A {")]), "`M.psm1`, line 2"),
        (files([("M.psd1", MANIFEST), ("M.psm1", &format!("{unclosed}{{"))]), "`M.psm1`, line 1"),
        (files([("M.psd1", MANIFEST), ("M.psm1", &deep)]), "`M.psm1`, line 1"),
        (
            files([("M.psd1", MANIFEST), (schema, "class R {\n string; };")]),
            "R.schema.mof`, line 2, column 8: expected a property name",
        ),
    ] {
        let error = read_folder(given).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_resource_that_cannot_be_used_says_why() {
    let doubling = text::join(
        (0..15).map(|n| {
            format!(
                "class C{n} {{ {} }}",
                text::join((0..9).map(|f| format!("[DscProperty()] [C{}] $F{f}", n + 1)), ";")
            )
        }),
        "\n",
    );
    let module = with_classes(&format!(
        "[DscResource()] class Loose {{ [DscProperty(Key)] $Anything }}
         [DscResource()] class Circle : Circle {{ }}
         class Node {{ [DscProperty()] [string] $Name; [DscProperty()] [Node[]] $Children }}
         [DscResource()] class Tree {{ [DscProperty()] [Node] $Root }}
         {doubling}
         class C15 {{ }}
         [DscResource()] class Huge : C0 {{ }}"
    ));
    let why = |module: &Definition, name| module.refusal(name).unwrap().message;
    assert!(why(&module, "loose").contains("`Anything` has the type `object`"));
    assert!(why(&module, "Circle").contains("inherits from itself"));
    assert!(why(&module, "Huge").contains("over 500000 properties"));
    assert_eq!(described(module.resource("Tree").unwrap()), ["Tree.Root write { Name: string? }"]);

    let manifest = "@{ ModuleVersion = '1.0'; RootModule = 'M.psm1' }";
    let module = files([
        ("M.psd1", manifest),
        ("M.psm1", "[DscResource()] class A { }"),
        ("DSCResources/Set/Set.schema.psm1", ""),
    ]);
    let module = read_folder(module).unwrap();
    assert!(why(&module, "A").contains("`DscResourcesToExport` does not list it"));
    assert!(why(&module, "Set").contains("composite"));
}

#[test]
fn what_the_agent_cannot_run_is_refused_with_a_way_out() {
    let module = with_classes(
        "[DscResource()] class xWaitForDisk { }
         [DscResource()] class PendingReboot { }
         [DscResource()] class Join { [DscProperty(Mandatory)] [pscredential] $Account }
         [DscResource()] class WindowsPendingReboot { }",
    );
    let refusal = |name| module.resource(name).unwrap().refusal(Platform::Windows);
    for (name, expected) in [
        ("xWaitForDisk", "waits"),
        ("PendingReboot", "restarts"),
        ("Join", "`Account` of `Join` is a credential"),
    ] {
        let problem = refusal(name).unwrap();
        assert!(problem.message.contains(expected) && problem.help.is_some(), "{problem:?}");
    }
    assert_eq!(refusal("WindowsPendingReboot"), None);
    assert!(
        dsc::module_refusal("psdesiredstateconfiguration").unwrap().help.unwrap().contains("PSDscResources")
    );
    assert!(
        notes().resource("Note").unwrap().property_refusal("reasons").unwrap().message.contains("read-only")
    );
}

#[test]
fn value_maps_and_fields_ignore_letter_case() {
    let ty = Type::list(Type::record([("Side", Type::one_of(&["Left", "Right"]))]));
    let spelled = |field, word: &str| Value::list([Value::map([(field, word.into())])]);
    assert_eq!(dsc::respell(&ty, &spelled("SIDE", "left")), spelled("Side", "Left"));
    assert!(ty.conform(&dsc::respell(&ty, &spelled("side", "top"))).is_err());
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_mangled_module_is_read_or_refused(
        manifest in mangled(include_str!("../modules/Notes/Notes.psd1")),
        script in mangled(include_str!("../modules/Notes/Notes.psm1")),
    ) {
        for changed in [("Notes.psd1", manifest.as_str()), ("Notes.psm1", script.as_str())] {
            let mut module = files_under(&notes_folder());
            module.extend(files([changed]));
            if let Ok(definition) = read_folder(module) {
                prop_assert!(definition.resources.len() <= 5);
            }
        }
    }
}
