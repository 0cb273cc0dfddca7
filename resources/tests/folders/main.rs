//! What every type's folder must have, beyond what the compiler of Rust demands.

use std::collections::BTreeMap;

use dscc_testkit::{files_under, workspace};
use regex_lite::Regex;

fn sources(folder: &str) -> BTreeMap<String, String> {
    let files = files_under(&workspace().join(folder)).into_iter().filter(|(path, _)| path.ends_with(".rs"));
    files.map(|(path, bytes)| (path, String::from_utf8_lossy(&bytes).into_owned())).collect()
}

#[test]
fn every_folder_is_registered_under_the_name_of_its_type() {
    let mut folders: Vec<_> = sources("resources/src/types")
        .keys()
        .filter_map(|path| Some(path.split_once('/')?.0.replace('_', "")))
        .collect();
    folders.dedup();
    folders.sort();
    let mut names: Vec<_> = dscc_resources::all().iter().map(|ty| ty.name.to_lowercase()).collect();
    names.sort();
    assert_eq!(folders, names);
}

#[test]
fn every_type_has_a_page_and_a_text_for_each_property() {
    for ty in dscc_resources::all() {
        let page = dscc_resources::page(ty);
        assert!(page.example.contains(&format!("{} ", ty.name)) && !page.behaviour.is_empty(), "{}", ty.name);
        assert!(
            !ty.platforms.is_empty() && ty.properties.iter().all(|it| it.doc.ends_with('.')),
            "{}",
            ty.name
        );
        let triggers = ty.triggers.iter().map(|trigger| trigger.property());
        let names: Vec<_> = ty.properties.iter().map(|it| &*it.name).chain(triggers).collect();
        for name in ty.at_least_one_of.iter().chain(ty.path_texts) {
            assert!(names.contains(name), "{} has no `{name}`", ty.name);
        }
    }
}

#[test]
fn no_property_is_read_by_a_string() {
    let read = Regex::new(
        r#"(\.(text|texts|bytes|flag|int|mode|duration|value|expr|has|is_late)|Problem::at)\(\s*"\w+""#,
    );
    let (read, all) =
        (read.unwrap(), [sources("resources/src"), sources("runtime/src"), sources("host/src")]);
    let found = all.iter().flatten().filter_map(|(path, text)| Some((path, read.find(text)?.as_str())));
    assert_eq!(
        found.collect::<Vec<_>>(),
        [],
        "use the struct's field, or its constant such as `Link::target`"
    );
}

/// A case is a test that runs the kit's `Conformance` and declares an instance of the type.
#[test]
fn every_type_has_a_conformance_case() {
    let mut cases = String::new();
    for (path, text) in sources("cli/tests").iter().filter(|(_, text)| text.contains("Conformance {")) {
        for item in text.split("\n}\n") {
            // The constants and helpers of such a file count too, since its cases use them.
            let is_helper = !item.contains("#[test]");
            if is_helper || item.contains("Conformance {") || path.ends_with("/conformance.rs") {
                cases.push_str(item);
            }
        }
    }
    let cases = cases.replace("\\n", "\n");
    let has_case = |name: &str| Regex::new(&format!(r"\b{name} \w+ \{{")).unwrap().is_match(&cases);
    let lacking: Vec<_> =
        dscc_resources::all().iter().map(|ty| ty.name).filter(|name| !has_case(name)).collect();
    assert!(lacking.is_empty(), "no conformance case declares {lacking:?}");
}
