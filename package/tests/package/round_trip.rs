//! Writing and then reading is the identity.

use dscc_model::*;
use dscc_package::{Package, Role, UNBOUND, read_unpacked};
use dscc_testkit::{seeded, snapshots};
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;

use crate::samples::*;

const MODULE: &str = "Modules/DsccResources";

#[test]
fn one_of_everything_reads_back_and_looks_like_this() {
    let package = write(&everything());
    let opened = Package::open(package.bytes()).unwrap();
    assert_eq!(opened.configuration(), &everything());
    assert_eq!(opened.parameter_targets(), package.parameter_targets());
    assert_eq!((opened.hash(), opened.content_hash()), (package.hash(), package.content_hash()));

    assert_eq!([&opened, &package].map(|it| it.role("[dsccfile]COPY-a-b")), [Some(Role::Resource(1)); 2]);
    assert_eq!(opened.verify_id(), package.verify_id());
    assert_ne!(
        write(&Configuration { version: "2.0.0".into(), ..everything() }).verify_id(),
        package.verify_id()
    );

    let paths = text::join(package.entries().iter().map(|entry| entry.path()), "\n");
    let targets = text::join(
        package.parameter_targets().iter().map(|it| format!("{} -> {}", it.name, it.target)),
        "\n",
    );
    let module = text_of(&package, &format!("{MODULE}/DsccResources.psm1"));
    let generated = &module[module.find("class DsccFile").unwrap()..];
    let [manifest, metaconfig, document] =
        [&format!("{MODULE}/DsccResources.psd1"), "Sample.metaconfig.json", "Sample.mof"]
            .map(|path| text_of(&package, path));
    let shown = [&paths, &targets, &metaconfig, &manifest, generated, &document].join("\n----\n");
    let mut settings = snapshots("package");
    settings.add_filter("all-resources-[0-9a-f]{12}", "all-resources-DIGEST");
    settings.bind(|| insta::assert_snapshot!("everything", shown));
}

#[test]
fn the_engine_reads_the_root_document_or_else_the_copy() {
    let package = write(&everything());
    let folder = unpack(&package);
    let (module, root) = (folder.path().join(MODULE), folder.path().join("Sample.mof"));
    let expected = Configuration { modules: Vec::new(), ..everything() };

    let contents = read_unpacked(&module).unwrap();
    assert_eq!(contents.configuration, expected);
    let last = package.verify_id().unwrap().replace("[DsccVerify]", "");
    let roles = ["parameter-banner", "copy-a-b", &last, "nothing"].map(|key| contents.role(key));
    assert_eq!(roles, [Some(Role::Parameter(0)), Some(Role::Resource(1)), Some(Role::Verify), None]);

    // As the agent might store it: bound, and saved by Windows-minded code.
    let document = std::fs::read_to_string(&root).unwrap();
    let stored = format!(
        "\u{feff}{}",
        document.replace(UNBOUND, "Hello").replace("\"world\"", "\"you\"").replace('\n', "\r\n")
    );
    put(&root, &stored.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(read_unpacked(&module).unwrap().configuration, expected);

    put(&root, document.replace("/etc/motd", "/etc/issue").as_bytes());
    assert_eq!(
        read_unpacked(&module).unwrap().configuration.resources[0].properties.text("path"),
        Some("/etc/issue")
    );
    std::fs::remove_file(&root).unwrap();
    assert_eq!(read_unpacked(&module).unwrap().configuration, expected);
}

#[test]
fn an_altered_package_is_refused_with_the_cause() {
    let package = write(&everything());
    let logo = format!("{MODULE}/files/{}", text::sha256(b"\xff\x00"));
    let index = format!("{MODULE}/dscc.json");
    for (path, from, to, expected) in [
        (
            "Sample.mof",
            "Dscc_path = \"/etc/motd\"",
            "Dscc_path = 7",
            "in `[DsccFile]motd`, `path` is not of the type path",
        ),
        ("Sample.mof", "Dscc_path = \"/etc/motd\";", "", "the property `path` is missing"),
        ("Sample.mof", "Dscc_path", "Dscc_paht", "`File` has no property `paht`"),
        ("Sample.mof", "of DsccFile", "of DsccFolder", "has no class `DsccFolder`"),
        ("Sample.mof", "ResourceID = \"[Layout]layout\";", "", "it has 6 resources, but was built with 7"),
        (
            "Sample.mof",
            "{\"[DsccFile]motd\"}",
            "{\"[DsccFile]logo\"}",
            "`[DsccFile]logo` is not an earlier resource",
        ),
        ("Sample.mof", "binary_file\\\":\\\"", "binary_file\\\":\\\"../", "not named by a hash"),
        (&logo, "\0", "x", "does not have that hash"),
        (&index, "\"format\": 1", "\"format\": 99", "the package has format 99"),
    ] {
        let folder = unpack(&package);
        let before = String::from_utf8_lossy(&package.read(path).unwrap()).into_owned();
        put(&folder.path().join(path), before.replacen(from, to, 1).as_bytes());
        let error = read_unpacked(&folder.path().join(MODULE)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn content_that_is_large_is_one_file_however_often_it_is_used() {
    let large = "line\n".repeat(5000);
    let late = Expr::Text(vec![large.as_str().into(), Expr::Parameter("p".into())]);
    let resources = [file("a", large.as_str()), file("b", large.as_str()), file("c", late)];
    let configuration = Configuration { parameters: vec![parameter("p", "")], ..configuration(resources) };
    let package = write(&configuration);
    assert_eq!(package.entries().iter().filter(|entry| entry.path().contains("/files/")).count(), 2);
    assert!(package.document().unwrap().len() < 3000);
    assert_eq!(Package::open(package.bytes()).unwrap().configuration(), &configuration);
}

pub fn any_text() -> impl Strategy<Value = String> {
    let awkward = prop::sample::select(vec![
        "\"", "\\", "\r\n", "\r", "\0", "\u{1}", "'", "é", "😀", "\u{feff}", "a", "A", "[", ";", " ", "/*",
        "\\x41",
    ]);
    prop_oneof![
        8 => vec(awkward, 0..5).prop_map(|parts| parts.concat()),
        4 => any::<String>(),
        1 => (4090..4100_usize).prop_map(|length| "x".repeat(length)),
    ]
}

fn any_bytes() -> impl Strategy<Value = Value> {
    prop_oneof![
        any_text().prop_map(Value::from),
        vec(any::<u8>(), 0..8).prop_map(|bytes| Value::from_bytes(&bytes))
    ]
}

/// Property names that MOF, PowerShell or our own JSON would trip over.
fn awkward_type() -> Kind {
    let properties = [
        ("class", Type::String),
        ("Class", Type::String),
        ("test", Type::INT),
        ("ref", Type::Float),
        ("key", Type::Bool),
        ("names", Type::list(Type::String)),
        ("numbers", Type::list(Type::optional(Type::INT))),
        ("either", Type::union([Type::String, Type::INT])),
        ("tree", Type::map(Type::Bytes)),
    ];
    let properties = properties.map(|(name, ty)| Property::optional(name, ty, "")).into();
    Kind::Script(script_type("Process", Interpreter::Sh, properties, "exit 0", None).into())
}

fn any_properties() -> impl Strategy<Value = Properties> {
    let tree_key = prop_oneof![any_text(), Just("map".to_owned()), Just("text_file".to_owned())];
    let values = (
        (option::of(any_text()), option::of(any_text()), option::of(any::<i64>())),
        (option::of(any::<f64>().prop_filter("finite", |it| it.is_finite())), option::of(any::<bool>())),
        (option::of(vec(any_text(), 0..3)), option::of(vec(option::of(any::<i64>()), 0..3))),
        prop_oneof![any_text().prop_map(Expr::from), any::<i64>().prop_map(Expr::from), any_late()],
        option::of(btree_map(tree_key, any_bytes(), 0..3)),
    );
    values.prop_map(|((class, other, test), (real, key), (names, numbers), either, tree)| {
        Properties::from_iter([
            ("class", Expr::from(class)),
            ("Class", other.into()),
            ("test", test.into()),
            ("ref", real.into()),
            ("key", key.into()),
            ("names", names.map(Value::list).into()),
            ("numbers", numbers.map(Value::list).into()),
            ("either", either),
            ("tree", tree.map(Value::map).into()),
        ])
    })
}

fn any_late() -> impl Strategy<Value = Expr> {
    any_bytes().prop_map(|value| Expr::Text(vec![Expr::Parameter("p".into()), value.into()]))
}

fn any_resource() -> impl Strategy<Value = (Resource, Vec<(prop::sample::Index, bool)>)> {
    let bare = prop_oneof![
        any_bytes().prop_map(|content| file("", content)),
        any_properties().prop_map(|properties| Resource::new("", awkward_type(), properties)),
    ];
    let id = prop_oneof![any_text(), "[aA]([\\[.-][aA2]\\]?)?", Just("parameter-p".to_owned())];
    let scope = prop_oneof![
        any_late().prop_map(LateScope::If),
        any_late().prop_map(|items| LateScope::For { variable: "x".into(), items })
    ];
    let trimmings =
        (option::of(any_text()), vec(scope, 0..2), option::of(any_late()), option::of(any_text()));
    (bare, id, trimmings, vec(any::<(prop::sample::Index, bool)>(), 0..3)).prop_map(
        |(bare, id, (title, scopes, item_name, reason), references)| {
            let waiver = reason.map(|reason| Waiver { reason, until: None });
            (Resource { id, title, scopes, item_name, waiver, ..bare }, references)
        },
    )
}

fn any_configuration() -> impl Strategy<Value = Configuration> {
    (vec(any_resource(), 1..6), option::of(any_text()), any_text()).prop_map(
        |(drafts, description, default)| {
            let mut resources: Vec<Resource> = Vec::new();
            for (mut resource, references) in drafts {
                for (which, is_trigger) in references.into_iter().filter(|_| !resources.is_empty()) {
                    let source = which.get(&resources).id.clone();
                    if is_trigger {
                        resource.triggers.push(Trigger { kind: TriggerKind::Run, source });
                    } else {
                        resource.depends_on.push(source);
                    }
                }
                if resources.iter().all(|earlier| earlier.id != resource.id) {
                    resources.push(resource);
                }
            }
            Configuration {
                description,
                parameters: vec![parameter("p", &default)],
                ..configuration(resources)
            }
        },
    )
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_configuration_reads_back_and_writes_the_same_bytes(configuration in any_configuration()) {
        let package = write(&configuration);
        let opened = Package::open(package.bytes()).unwrap();
        prop_assert_eq!(opened.configuration(), &configuration);
        prop_assert_eq!(write(opened.configuration()), package);

        let document = text_of(&opened, "Sample.mof");
        let instances = dscc_package::mof::read(&document).unwrap().instances;
        let keys: Vec<_> = instances.iter().filter_map(|it| it.text("DsccKey")).map(str::to_lowercase).collect();
        prop_assert_eq!(keys.iter().collect::<std::collections::HashSet<_>>().len(), configuration.resources.len() + 2);
        prop_assert!(keys.concat().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte)));
    }
}
