//! What the language server is told.

use dscc_compiler::Purpose;

use crate::support::linux;

#[test]
fn each_place_is_recorded_once_and_leads_to_its_declaration() {
    let declarations = "let early = [for n in later: n]\n/// The names.\nparam later: list<string>\ncomponent C { text: string\nFile f { path = text } }";
    let project = linux(
        declarations,
        "for n in [\"/a\", \"/b\"] { C c[n] { text = n } }\nwaive c[\"/a\"].f { reason = nope }",
    );
    assert!(project.compile().index.is_none());
    let compilation = project.purpose(Purpose::Edit).compile();
    let (index, text) = (compilation.index.as_ref().unwrap(), |at| compilation.sources.text(at));
    let mut places: Vec<_> = index.uses.iter().map(|(at, _)| *at).collect();
    places.sort();
    assert!(places.is_sorted_by(|a, b| a < b));
    assert!(index.uses.iter().all(|(at, symbol)| text(*at) == index.symbols[*symbol].name));

    let used = |name| {
        index.uses.iter().filter(|(at, _)| text(*at) == name).map(|(_, symbol)| *symbol).collect::<Vec<_>>()
    };
    let later = &index.symbols[used("later")[0]];
    assert_eq!((&*later.detail, later.doc.as_deref()), ("list<string>", Some("The names.")));
    assert!(matches!(used("text")[..], [inside, outside] if inside == outside));
    assert_eq!(index.symbols[used("c")[0]].members, used("f"));
}
