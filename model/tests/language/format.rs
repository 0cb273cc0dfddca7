//! The JSON of expressions and types is stored in packages. A change here needs a new `FORMAT`.

use dscc_model::Expr;

const EVERY_FORM: &str = r#"{"list":[
{"value":[null,true,1,1.0,"a",{"bytes":"/w=="},{"map":{"a":1}}]},
{"parameter":"banner"},
{"read":["secret_file",{"value":"/key"}]},
{"map":[[{"variable":"actual"},{"text":[]}]]},
{"unary":["not",{"field":[{"read":["os",null]},"id"]}]},
{"binary":["or_else",[{"value":null},{"index":[{"value":[]},{"value":0}]}]]},
{"if":[{"value":true},{"call":["starts_with",[]]},{"value":2}]},
{"for":["user",[{"read":["users",null]},{"value":true},{"variable":"user"}]]},
{"conform":[{"record":{"a":{"optional":{"set":{"int":[1,9]}}},"b":{"union":["mode",{"literal":"x"}]}}},{"value":null}]}
]}"#;

#[test]
fn stored_expressions_keep_their_form() {
    let expr: Expr = serde_json::from_str(EVERY_FORM).unwrap();
    assert!(expr.is_secret() && expr.uses_parameter("banner"));
    assert_eq!(serde_json::to_string(&expr).unwrap(), EVERY_FORM.replace('\n', ""));
}
