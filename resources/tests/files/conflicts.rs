use dscc_model::{Claimant, Expr, LateScope, Resource, conflicts};

use crate::resource;

/// `Kind path name=value …`
fn parse(text: &str) -> Resource {
    let words: Vec<_> = text.split(' ').collect();
    let properties = words[2..].iter().map(|word| word.split_once('=').unwrap());
    resource(words[0], &properties.chain([("path", words[1])]).collect::<Vec<_>>())
}

fn about(resources: &[Resource]) -> String {
    conflicts(Claimant::all(resources)).iter().map(ToString::to_string).collect()
}

#[test]
fn resources_conflict_exactly_when_no_machine_can_satisfy_both() {
    for (first, second, expected) in [
        ("File /a content=x", "File /a content=y", "the content of /a"),
        ("File /a content=x", "File /a mode=0644", ""),
        ("File /a content=x", "File /b content=y", ""),
        ("File /a", "Directory /a", "what is at /a"),
        ("File /a state=absent", "Line /a line=x", "what is at /a"),
        ("File /a state=absent", "Line /a line=x state=absent", ""),
        ("File /a content=x\n", "Line /a line=y", "the content of /a"),
        ("File /a content=x\n", "Line /a line=x", ""),
        ("File /a content=x\n", "Block /a name=n content=x", "the content of /a"),
        ("Line /a line=x", "Line /a line=y", ""),
        ("Line /a line=x", "Line /a line=x state=absent", "the lines of /a"),
        ("Line /a line=k1 match=^k", "Line /a line=k2", "the lines of /a"),
        ("Line /a line=A match=x", "Line /a line=B match=x", "the line matching `x` of /a"),
        ("Block /a name=n content=x", "Block /a name=n state=absent", "the block `n` of /a"),
        ("Block /a name=n content=x", "Block /a name=m content=y", ""),
        ("Block /a name=n content=k1", "Line /a match=^k state=absent", "the lines of /a"),
        ("Directory /a state=absent", "File /a/b/c", "what is at /a"),
        ("Directory /a state=absent", "File /a/b state=absent", ""),
        ("File /a", "File /a/b", "what is at /a"),
        ("File /a", "File /ab", ""),
    ] {
        assert_eq!(about(&[parse(first), parse(second)]), expected, "{first} with {second}");
        assert_eq!(about(&[parse(second), parse(first)]), expected, "{second} with {first}");
    }
}

#[test]
fn resources_under_unrelated_late_conditions_are_left_to_the_machine() {
    let under = |text, parameters: &[&str]| Resource {
        scopes: parameters.iter().map(|name| LateScope::If(Expr::Parameter((*name).into()))).collect(),
        ..parse(text)
    };
    assert_eq!(about(&[under("File /a content=x", &["p"]), under("File /a content=y", &["q"])]), "");
    assert_eq!(
        about(&[under("File /a content=x", &["p"]), under("File /a content=y", &[])]),
        "the content of /a"
    );
}

#[test]
fn two_resources_meet_exactly_when_the_conditions_of_one_include_the_others() {
    let under = |text, set: u8| {
        let conditions = (0..3).filter(|bit| set & 1 << bit != 0);
        let scopes = conditions.map(|bit| LateScope::If(Expr::Parameter(format!("p{bit}")))).collect();
        Resource { scopes, ..parse(text) }
    };
    for (first, second) in
        [("File /a content=x", "File /a content=y"), ("Line /a line=k1 match=^k", "Line /a line=k2")]
    {
        for (a, b) in (0..8).flat_map(|a| (0..8).map(move |b| (a, b))) {
            let meet = a & b == a || a & b == b;
            assert_eq!(
                !about(&[under(first, a), under(second, b)]).is_empty(),
                meet,
                "{first}: {a:b}, {b:b}"
            );
        }
    }
}
