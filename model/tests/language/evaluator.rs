use dscc_model::{BinaryOp, EvalError, Evaluator, Expr, Function, Late, NothingLate, Source, Type, Value};

struct Secret;

impl Late for Secret {
    fn parameter(&self, _: &str) -> Result<Value, String> {
        Err("it is not bound".into())
    }

    fn read(&self, _: Source, _: Option<&str>) -> Result<Value, String> {
        Ok("hunter2".into())
    }
}

#[test]
fn no_error_shows_a_secret() {
    let secret = || Expr::Read(Source::SecretFile, Some(Box::new("/key".into())));
    for failing in [
        Expr::Call(Function::Int, vec![secret()]),
        Expr::Conform(Type::Path, secret().into()),
        Expr::Index([Value::map([("a", true.into())]).into(), secret()].into()),
        Expr::Map(vec![(secret(), true.into()), (secret(), true.into())]),
    ] {
        assert_eq!(Evaluator::new(&Secret).evaluate(&failing), Err(EvalError::Secret));
    }
    let unbound =
        Evaluator::new(&Secret).evaluate(&Expr::Text(vec![secret(), Expr::Parameter("port".into())]));
    assert_eq!(unbound.unwrap_err().to_string(), "the policy parameter `port` is not known: it is not bound");
}

#[test]
fn the_side_that_is_not_needed_is_not_read() {
    let unknown = || Expr::Read(Source::Hostname, None);
    for (op, left) in [(BinaryOp::And, false), (BinaryOp::Or, true), (BinaryOp::OrElse, false)] {
        assert_eq!(
            Evaluator::new(&NothingLate).evaluate(&Expr::Binary(op, [left.into(), unknown()].into())),
            Ok(left.into())
        );
    }
}

#[test]
fn a_value_that_shares_its_parts_is_measured_as_written_out() {
    let numbers = || Expr::from(Value::list(0..2_000i64));
    let square = Expr::For("n".into(), [numbers(), true.into(), numbers()].into());
    let outcome = Evaluator::new(&NothingLate).evaluate(&Expr::Call(Function::Json, vec![square]));
    assert!(matches!(outcome, Err(EvalError::TooLarge { .. })), "{outcome:?}");
}

/// A package is not trusted to be well typed.
#[test]
fn no_arguments_make_a_function_panic() {
    let samples = [
        Value::Null,
        Value::Int(i64::MIN),
        Value::Float(1e300),
        "".into(),
        "(".into(),
        Value::from_bytes(b"\xff"),
        Value::list([Value::Null]),
        Value::map([("a", Value::Null)]),
    ];
    let mut results = 0;
    for function in Function::ALL {
        for (a, b) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
            let arguments = [a.clone(), b.clone(), a.clone()];
            results += (0..=3).filter(|count| function.apply(&arguments[..*count]).is_ok()).count();
        }
    }
    assert!(results > Function::ALL.len());
}
