//! Types that users define with sh, bash or python bodies.

use std::collections::BTreeMap;

use dscc_host::{Error, Machine, Program, Result, Writer};
use dscc_model::{Findings, Interpreter, Property, ScriptType, ScriptUser, Term, Type, Value, text};
use dscc_resources::providers::instance::Instance;
use dscc_resources::providers::programs::judge_exit;

/// Everybody can see a program's arguments, but only its user can see its variables. The loaders run this one.
const BODY: &str = "DSCC_BODY";
const SHELL_LOADER: &str = r#"eval "unset DSCC_BODY; $DSCC_BODY""#;
/// It also keeps a file in the user's home from being imported in place of a module.
const PYTHON_LOADER: &str = "__import__('sys').path[:] = filter(None, __import__('sys').path)
exec(__import__('os').environb.pop(b'DSCC_BODY'))";

pub fn test(machine: &Machine, ty: &ScriptType, instance: &Instance, findings: &mut Findings) -> Result<()> {
    if ty.test.is_some() {
        return judge_exit(
            &machine.ask(body(machine, ty, "test", &ty.test, instance)?)?,
            "its `test`",
            findings,
        );
    }
    let output = machine.ask(body(machine, ty, "get", &ty.get, instance)?)?.checked()?;
    let printed = read_printed(ty, &output.stdout)?;
    let managed =
        || ty.properties.iter().filter_map(|property| Some((property, instance.value(&property.name)?)));
    let keys = managed().filter(|(property, _)| property.is_key).map(|(_, key)| key.to_text());
    let object = text::join([ty.name.clone()].into_iter().chain(keys), " ");
    // Keys only select the object, unless there is nothing else to show that it exists.
    let is_user =
        |property: &Property| matches!(&ty.user, Some(ScriptUser::Property(it)) if *it == property.name);
    let only_selects = |property: &Property| property.is_key || is_user(property);
    let has_only_keys = managed().all(|(property, _)| only_selects(property));
    let has_others = managed().any(|(property, _)| !is_user(property));
    for (property, expected) in managed() {
        let lines = printed.get(&*property.name).map_or(&[][..], Vec::as_slice);
        let shows_existence = has_only_keys && !(is_user(property) && has_others);
        if !only_selects(property) || shows_existence || !lines.is_empty() {
            judge(&object, property, lines, expected, findings)?;
        }
    }
    Ok(())
}

pub fn set(writer: &Writer, ty: &ScriptType, instance: &Instance) -> Result<()> {
    writer.run(body(writer, ty, "set", &ty.set, instance)?)?.checked().map(drop)
}

/// Values reach a body only through its environment, so none is ever read as code.
fn body(
    machine: &Machine,
    ty: &ScriptType,
    verb: &str,
    script: &Option<dscc_model::Script>,
    instance: &Instance,
) -> Result<Program> {
    let script = script.as_ref().ok_or_else(|| Error::new(format!("{} has no `{verb}`", ty.name)))?;
    let interpreter = match script.interpreter {
        Interpreter::Sh => "sh",
        Interpreter::Bash => "bash",
        Interpreter::Python => "python3",
        Interpreter::Pwsh => return Err(Error::new("a `pwsh` body is run by PowerShell, not by the engine")),
    };
    let user = match &ty.user {
        Some(ScriptUser::Named(name)) => Some(&**name),
        Some(ScriptUser::Property(property)) => instance.text(property),
        None => None,
    };
    let program = match user {
        Some(user) => {
            let loader = if script.interpreter == Interpreter::Python { PYTHON_LOADER } else { SHELL_LOADER };
            let program = Program::from_words(&[interpreter, "-c", loader]);
            program.as_user(machine, user, None)?.env(BODY, &script.text)
        }
        None => Program::from_words(&[interpreter, "-c", &script.text]),
    };
    let mut program = program.called(format!("its `{verb}` ({interpreter})")).timeout(ty.timeout);
    for Property { name, .. } in &ty.properties {
        let variable = ScriptType::variable(name);
        program = match instance.value(name) {
            None => program.without_env(&variable),
            Some(Value::List(items)) if items.iter().any(|item| item.to_text().contains('\n')) => {
                return Err(Error::new(format!(
                    "an item of `{name}` holds a line end, but a list is passed as lines"
                )));
            }
            Some(Value::List(items)) => {
                program.env(&variable, text::join(items.iter().map(Value::to_text), "\n"))
            }
            Some(Value::Bytes(bytes)) => {
                program.env(&variable, <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes))
            }
            Some(value) => program.env(&variable, value.to_text()),
        };
    }
    Ok(program)
}

fn read_printed<'a>(ty: &ScriptType, stdout: &'a str) -> Result<BTreeMap<&'a str, Vec<&'a str>>> {
    let names = || ty.properties.iter().map(|property| &*property.name);
    let mut printed: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for line in stdout.lines().filter(|line| !line.trim().is_empty()) {
        let Some((name, value)) =
            line.split_once('=').filter(|(name, _)| names().any(|known| known == *name))
        else {
            let names = text::join(names(), ", ");
            let message = format!("its `get` printed a line that is not name=value for a property ({names})");
            return Err(Error::new(message).quoting(line));
        };
        printed.entry(name).or_default().push(value);
    }
    Ok(printed)
}

fn judge(
    object: &str,
    property: &Property,
    lines: &[&str],
    expected: &Value,
    findings: &mut Findings,
) -> Result<()> {
    let (name, ty) = (&property.name, property.ty.required());
    let actual = match (ty, lines) {
        (Type::List(item) | Type::Set(item), _) => {
            let items: Result<Vec<_>, _> = lines.iter().map(|line| item.parse(line)).collect();
            items
                .and_then(|items| ty.conform(&items.into()))
                .unwrap_or_else(|_| Value::list(lines.iter().copied()))
        }
        (_, []) => Value::Null,
        // What is not of the type at all is certainly not the wanted value.
        (_, [line]) => ty.parse(line).unwrap_or_else(|_| (*line).into()),
        _ => {
            return Err(Error::new(format!(
                "its `get` printed `{name}` more than once, but it is not a list"
            )));
        }
    };
    let passes = ty.same(&actual, expected);
    let shown = |value: &Value| match value {
        Value::Null => Term::Absent,
        Value::List(_) => Term::Printed(value.to_string()),
        scalar => Term::Printed(scalar.to_text()),
    };
    findings.judge(object, name.clone(), passes, shown(&actual), shown(expected));
    Ok(())
}
