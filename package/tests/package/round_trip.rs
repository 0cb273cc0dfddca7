//! Writing and then reading is the identity.

use dscc_model::*;
use dscc_package::{Package, Role, read_module};
use dscc_testkit::{seeded, snapshots};
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;

use crate::samples::*;

const MODULE: &str = "Modules/DsccResources";

/// Its files, its parameters' targets, what is generated for it, and these of its documents.
fn shown(package: &Package, documents: &[&str]) -> String {
    let paths = text::join(package.entries().iter().map(|entry| entry.path()), "\n");
    let targets = package.parameter_targets().iter().map(|it| format!("{} -> {}", it.name, it.target));
    let module = text_of(package, &format!("{MODULE}/DsccResources.psm1"));
    let last_fixed_class = module.find("class DsccVerify").unwrap();
    let generated =
        &module[last_fixed_class..][module[last_fixed_class..].find("[DscResource()]").unwrap()..];
    let manifest = text_of(package, &format!("{MODULE}/DsccResources.psd1"));
    let parts = [paths, text::join(targets, "\n"), manifest, generated.into()].into_iter();
    let all = text::join(parts.chain(documents.iter().map(|path| text_of(package, path))), "\n----\n");
    all.replace(package.digest().unwrap(), "DIGEST")
}

fn reads_back(configuration: &Configuration) -> Package {
    let package = write(configuration);
    let opened = Package::open(package.bytes()).unwrap();
    assert_eq!(opened.configuration(), configuration);
    assert_eq!(opened.parameter_targets(), package.parameter_targets());
    assert_eq!((opened.hash(), opened.content_hash()), (package.hash(), package.content_hash()));
    assert_eq!((opened.rows(), opened.verify_id()), (package.rows(), package.verify_id()));
    assert_eq!(opened.role(&package.verify_id().unwrap()), Some(Role::Verify));
    assert_ne!(
        write(&Configuration { version: "2.0.0".into(), ..configuration.clone() }).digest(),
        package.digest()
    );
    opened
}

#[test]
fn an_engine_package_reads_back_and_looks_like_this() {
    let package = reads_back(&everything());
    assert_eq!(package.role("[dsccrules]COPY-a-b"), Some(Role::Row(1)));
    assert_eq!(package.role("[DsccParameters]policy-parameters"), Some(Role::Parameters));
    let documents = ["Sample.metaconfig.json", "Sample.mof", &format!("{MODULE}/configuration.txt")];
    snapshots("package").bind(|| insta::assert_snapshot!("everything", shown(&package, &documents)));
}

#[test]
fn a_plain_package_reads_back_and_looks_like_this() {
    let package = reads_back(&everything_plain());
    assert!(package.engine().is_none() && package.rows().is_empty());
    assert_eq!(package.role("[Dscc_Layout]layout"), Some(Role::Resource(3)));
    snapshots("package").bind(|| insta::assert_snapshot!("plain", shown(&package, &["Sample.mof"])));

    // With no parameter to bind, the agent gets the embedded instances themselves.
    let mut direct = everything_plain();
    direct.parameters.clear();
    direct.resources.retain(|resource| resource.id == "layout");
    let package = reads_back(&direct);
    let document = text_of(&package, "Sample.mof").replace(package.digest().unwrap(), "DIGEST");
    snapshots("package").bind(|| insta::assert_snapshot!("plain_embedded", document));
}

#[test]
fn an_altered_package_is_refused_with_the_cause() {
    let package = write(&everything());
    let read_with = |path: &str, from: &str, to: &str| {
        read_module(|file| {
            let bytes = package.read(&format!("{MODULE}/{file}")).map_err(std::io::Error::other)?;
            Ok(if file == path {
                String::from_utf8_lossy(&bytes).replacen(from, to, 1).into()
            } else {
                bytes
            })
        })
    };
    assert_eq!(
        read_with("", "", "").unwrap().configuration,
        Configuration { modules: Vec::new(), ..everything() }
    );

    let (document, logo) = ("configuration.txt", format!("files/{}", text::sha256(b"\xff\x00")));
    for (path, from, to, expected) in [
        (
            document,
            "Dscc_path = \"/etc/motd\"",
            "Dscc_path = 7",
            "in `[DsccFile]motd`, `path` is not of the type path",
        ),
        (document, "Dscc_path = \"/etc/motd\";", "", "the property `path` is missing"),
        (document, "DsccRow = \"motd\";", "", "`DsccRow` is missing"),
        (document, "Dscc_path", "Dscc_paht", "`File` has no property `paht`"),
        (document, "of DsccFile", "of DsccFolder", "has no class `DsccFolder`"),
        (document, "ResourceID = \"[Dscc_Layout]layout\";", "", "it has 6 resources, but was built with 7"),
        (
            document,
            "{\"[DsccFile]motd\"}",
            "{\"[DsccFile]logo\"}",
            "`[DsccFile]logo` is not an earlier resource",
        ),
        (document, "binary_file\\\":\\\"", "binary_file\\\":\\\"../", "not named by a hash"),
        (&logo, "\0", "x", "does not have that hash"),
        ("dscc.json", "\"format\": 2", "\"format\": 99", "the package has format 99"),
    ] {
        let error = read_with(path, from, to).unwrap_err().to_string();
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
    assert!(text_of(&package, &format!("{MODULE}/configuration.txt")).len() < 3000);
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
    let id = prop_oneof![any_text(), "[aA]([\\[.-][aA2]\\]?)?", Just("policy-parameters".to_owned())];
    let scope = prop_oneof![
        any_late().prop_map(LateScope::If),
        any_late().prop_map(|items| LateScope::For { variable: "x".into(), items })
    ];
    let trimmings = (
        option::of(any_text()),
        vec(any_text(), 0..2),
        vec(scope, 0..2),
        option::of(any_late()),
        option::of(any_text()),
        vec((any_text(), any_late()), 0..2),
        option::of(any_late()),
        option::of(any_text()),
    );
    (bare, id, trimmings, vec(any::<(prop::sample::Index, bool)>(), 0..3)).prop_map(
        |(
            bare,
            id,
            (title, controls, scopes, item_name, reason, conditions, window, audit_only),
            references,
        )| {
            let waiver = reason.map(|reason| Waiver { reason, until: None });
            let late =
                |(reason, when)| dscc_model::LateWaiver { waiver: Waiver { reason, until: None }, when };
            let late_waivers = conditions.into_iter().map(late).collect();
            (
                Resource {
                    id,
                    title,
                    controls,
                    scopes,
                    item_name,
                    waiver,
                    late_waivers,
                    window,
                    audit_only,
                    ..bare
                },
                references,
            )
        },
    )
}

fn any_configuration() -> impl Strategy<Value = Configuration> {
    (vec(any_resource(), 1..6), option::of(any_text()), any_text()).prop_map(
        |(drafts, description, default)| {
            let mut resources: Vec<Resource> = Vec::new();
            for (mut resource, references) in drafts {
                for (which, is_trigger) in references {
                    if resources.is_empty() {
                        break;
                    }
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
