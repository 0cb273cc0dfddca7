use dscc_model::{Type, Value};
use dscc_testkit::seeded;
use proptest::prelude::*;

pub fn values() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        any::<i64>().prop_map(Value::Int),
        (prop::num::f64::NORMAL | prop::num::f64::ZERO).prop_map(Value::Float),
        ".{0,6}".prop_map(Value::from),
        prop::collection::vec(any::<u8>(), 0..4).prop_map(|bytes| Value::from_bytes(&bytes)),
    ];
    scalar.prop_recursive(3, 16, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::list),
            prop::collection::btree_map("map|bytes|a", inner, 0..3).prop_map(Value::map),
        ]
    })
}

/// A type, with a value that it takes but that need not be in canonical form.
fn typed() -> impl Strategy<Value = (Type, Value)> {
    let text =
        |ty: Type, pattern: &'static str| pattern.prop_map(move |text| (ty.clone(), Value::from(text)));
    let scalar = prop_oneof![
        any::<bool>().prop_map(|flag| (Type::Bool, flag.into())),
        any::<i64>().prop_map(|number| (Type::Int(number, i64::MAX), number.into())),
        (prop::num::f64::NORMAL | prop::num::f64::ZERO).prop_map(|number| (Type::Float, number.into())),
        text(Type::String, "[^n]{0,6}"),
        text(Type::Mode, "[0-7]{3,4}"),
        text(Type::Path, "(/{1,2}(\\.|[a-c]{1,2})){1,3}/?"),
        text(Type::Duration, "[0-9]{1,3}(ms|s|m|h|d)"),
        text(Type::one_of(&["a", "b"]), "a|b"),
    ];
    scalar.prop_recursive(3, 16, 2, |inner| {
        (inner.clone(), inner, 0..6).prop_map(|((ty, value), (other_type, other), form)| match form {
            0 => (Type::optional(ty), value),
            1 => (Type::optional(ty), Value::Null),
            2 => (Type::list(ty), Value::list([value.clone(), value])),
            3 => (Type::set(ty), Value::list([value.clone(), value])),
            4 => (Type::map(ty), Value::map([("k", value)])),
            _ => (Type::record([("a", ty), ("b", other_type)]), Value::map([("a", value), ("b", other)])),
        })
    })
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn conforming_twice_changes_nothing((ty, value) in typed(), stranger in values()) {
        let canonical = ty.conform(&value).unwrap();
        prop_assert_eq!(ty.conform(&canonical), Ok(canonical));
        if let Ok(canonical) = ty.conform(&stranger) {
            prop_assert_eq!(ty.conform(&canonical), Ok(canonical));
        }
    }

    #[test]
    fn text_and_json_read_back((ty, value) in typed()) {
        let canonical = ty.conform(&value).unwrap();
        prop_assert_eq!(&ty.parse(&canonical.to_text()).unwrap(), &canonical);
        prop_assert_eq!(ty.read_json(&value.to_json()), Ok(canonical));
    }

    #[test]
    fn whatever_is_parsed_is_of_its_type((ty, _) in typed(), text in "[-0-9a/.\\[\\]\",: ]{0,6}|true|null|NaN|inf") {
        if let Ok(value) = ty.parse(&text) {
            prop_assert_eq!(ty.conform(&value), Ok(value));
        }
    }
}

#[test]
fn a_set_ignores_order_and_a_list_does_not() {
    let read = |ty: Type, text| ty.parse(text).unwrap();
    assert_eq!(
        read(Type::set(Type::Mode), r#"["644", "0600"]"#),
        read(Type::set(Type::Mode), r#"["600", "0644", "644"]"#)
    );
    assert_ne!(read(Type::list(Type::INT), "[1, 2]"), read(Type::list(Type::INT), "[2, 1]"));
}

#[test]
fn text_is_read_by_the_strictest_member_of_a_union() {
    let ty = Type::union([Type::String, Type::INT, Type::Bool]);
    assert_eq!(
        ["7", "True", "7a"].map(|text| ty.parse(text).unwrap()),
        [Value::Int(7), true.into(), "7a".into()]
    );
}

#[test]
fn a_mismatch_says_where_and_suggests() {
    let ty = Type::list(Type::record([("state", Type::one_of(&["present", "absent"]))]));
    let said = ty.parse(r#"[{"state": "absent"}, {"state": "presnt"}]"#).unwrap_err().to_string();
    assert_eq!(
        said,
        r#"at [1].state: expected "present" | "absent", found "presnt"; did you mean "present"?"#
    );
}
