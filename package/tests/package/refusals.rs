//! What `write` refuses, and where it says that the fault lies.

use dscc_model::*;

use crate::samples::*;

fn refusal(change: impl FnOnce(&mut Configuration)) -> String {
    let mut configuration = everything();
    change(&mut configuration);
    let error = dscc_package::write(&configuration, Some(&engine())).unwrap_err();
    let site = match error.site() {
        Site::Resource { id, property, .. } => {
            format!("{id}{}", property.map_or(String::new(), |it| format!(".{it}")))
        }
        Site::Parameter { name, .. } | Site::Configuration { name } => name,
        other => panic!("{other:?}"),
    };
    format!("{site}: {error}{}", error.help().map_or(String::new(), |help| format!("\n  help: {help}")))
}

fn setting(id: &str, property: &str, value: impl Into<Expr>) -> String {
    refusal(|it| it.resources.iter_mut().find(|it| it.id == id).unwrap().properties.insert(property, value))
}

#[test]
fn each_refusal_has_a_site_and_a_cause() {
    let nested = (0..80).fold(Expr::Parameter("banner".into()), |inner, _| Expr::Text(vec![inner]));
    let reserved =
        script_type("Ping", Interpreter::Pwsh, vec![Property::key("host", Type::String, "")], "$true", None);
    let refusals = [
        setting("layout", "Words", Value::from(vec![])),
        setting("layout", "Labels", Value::map::<&str>([])),
        setting("layout", "Bytes", "many"),
        setting("layout", "Name", "a\0b"),
        setting("layout", "PsDscRunAsCredential", "hunter2"),
        setting("layout", "Name", Expr::Text(vec![Expr::Parameter("banner".into())])),
        setting("layout", "Name", Expr::Parameter("banner".into())),
        setting("layout", "Name", Expr::Parameter("who".into())),
        setting("motd", "content", nested),
        refusal(|it| it.parameters[1].default = None),
        refusal(|it| it.platform = Platform::Windows),
        refusal(|it| it.name = "Café".into()),
        refusal(|it| it.modules.clear()),
        refusal(|it| {
            it.modules.push(dsc::Module { version: "2.0".into(), ..(*notes().module).clone() }.into())
        }),
        refusal(|it| it.resources.swap(0, 1)),
        refusal(|it| it.resources[3].scopes.push(LateScope::If(true.into()))),
        refusal(|it| {
            it.resources.push(resource("twin", &imported(&notes(), "Layout"), [("Name", "WIDE".into())]))
        }),
        refusal(|it| {
            it.resources.push(resource("ping", &Kind::Script(reserved.into()), [("host", "a".into())]))
        }),
    ];
    dscc_testkit::snapshots("package").bind(|| insta::assert_snapshot!("refusals", refusals.join("\n")));
}

#[test]
fn only_a_configuration_that_needs_the_engine_gets_it() {
    let error = dscc_package::write(&everything(), None).unwrap_err();
    assert_eq!(error, dscc_package::WriteError::NoEngine { configuration: "Sample".into() });

    let audit = Kind::Script(script_type("Audit", Interpreter::Pwsh, Vec::new(), "$true", None).into());
    let package = write(&configuration([resource("a", &audit, [])]));
    assert!(package.engine().is_none() && !package.can_set());
    assert!(text_of(&package, "Sample.metaconfig.json").contains("\"Type\": \"Audit\""));
}
