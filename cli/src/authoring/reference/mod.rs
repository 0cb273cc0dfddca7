//! The generated pages of the manual: commands, functions, resource types and diagnostics.

mod commands;
mod page;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use dscc_compiler::{Code, callable};
use dscc_model::{Builtin, Presence, Property, Source, text};
pub use page::Page;

pub fn write(folder: &Path) -> Result<()> {
    let write = |name: &str, fill: &dyn Fn(&mut Page)| {
        let mut page = Page::markdown();
        fill(&mut page);
        let path = folder.join(format!("{name}.md"));
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, page.finish()))
            .with_context(|| format!("cannot write {}", path.display()))
    };
    write("commands", &commands::describe)?;
    write("diagnostics", &diagnostics)?;
    write("functions", &functions)?;
    write("resources", &resources)?;
    dscc_resources::all()
        .iter()
        .try_for_each(|ty| write(&format!("resources/{}", ty.name), &|page| resource(page, ty)))
}

fn diagnostics(page: &mut Page) {
    page.heading(1, "Diagnostics");
    page.prose("A code that starts with `E` stops the build, and one with `W` is a warning. `dscc explain CODE` prints its section.");
    Code::ALL.iter().for_each(|&code| diagnostic(page, code));
}

pub fn diagnostic(page: &mut Page, code: Code) {
    page.heading(2, &format!("{}: {}", code.id(), code.title()));
    page.prose(code.explanation());
    page.prose("This causes it:");
    page.code(&format!("dsc,error={}", code.id()), code.example());
}

fn functions(page: &mut Page) {
    page.heading(1, "Functions, facts and secrets");
    page.heading(2, "Functions");
    page.prose("`T` stands for any type. `data`, `file`, `text`, `tree` and `template` read [the project's files](../language.md#files) \
         at build time. The others also work on values that only the machine knows.");
    let row = |it: callable::Described| [format!("`{}`", it.usages.join("` or `")), it.doc.into()];
    page.table(["Function", "Gives"], callable::functions().map(row));

    page.heading(2, "Facts and secrets");
    let row = |source: &Source| {
        let argument = source.argument().map(|ty| format!("({ty})")).unwrap_or_default();
        [
            format!("`{}{argument}`", source.name()),
            format!("`{}`", source.result()),
            text::join(source.platforms(), ", "),
            source.doc().into(),
        ]
    };
    page.table(["Name", "Type", "Platform", "Gives"], Source::ALL.iter().map(row));
}

fn resources(page: &mut Page) {
    page.heading(1, "Built-in resource types");
    page.prose(
        "A property that you leave out or set to `null` takes its default. If it has none, dscc does not manage it. \
         Every type also takes [`depends_on`](../language.md#order), [`controls`](../language.md#controls), \
         [`window`](../exceptions.md#maintenance-windows) and \
         [`audit_only`](../exceptions.md#auditing-a-rule-without-correcting-it). The pages use the words that \
         [Concepts](../concepts.md) defines, and [What was tested](../tested.md#the-built-in-types) says how each \
         type was checked. `dscc explain TYPE` prints a type's page.",
    );
    let row = |ty: &Builtin| {
        [format!("[`{0}`](resources/{0}.md)", ty.name), text::join(ty.platforms, ", "), ty.summary.into()]
    };
    page.table(["Type", "Platform", "Manages"], dscc_resources::all().iter().map(row));
}

pub fn resource(page: &mut Page, ty: &Builtin) {
    page.heading(1, ty.name);
    page.prose(ty.summary);
    let dscc_resources::Page { example, windows_example, behaviour } = dscc_resources::page(ty);
    for (platform, example) in ty.platforms.iter().zip([Some(example), windows_example].into_iter().flatten())
    {
        let platform = platform.to_string().to_lowercase();
        let example = format!(
            "configuration Example {{\nplatform = \"{platform}\"\nversion = \"1.0.0\"\n\n{example}\n}}\n"
        );
        page.code("dsc", &dscc_dsl::format(&example).unwrap_or(example));
    }

    page.heading(2, "Properties");
    let triggers = ty.triggers.iter().map(|trigger| {
        let meaning = format!("The resources whose changes make this one {}.", trigger.verb());
        [format!("`{}`", trigger.property()), "instances".into(), String::new(), meaning]
    });
    let with_platform = |mut row: [String; 4]| {
        row[3].extend(ty.only_platform_of(row[0].trim_matches('`')).map(|only| format!(" Only on {only}.")));
        row
    };
    page.table(
        ["Property", "Type", "Default", "Meaning"],
        ty.properties.iter().map(property).chain(triggers).map(with_platform),
    );
    if !ty.at_least_one_of.is_empty() {
        page.prose(&format!("It needs at least one of `{}`.", text::join(ty.at_least_one_of, "`, `")));
    }
    page.heading(2, "Behaviour");
    page.prose(behaviour);
}

fn property(property: &Property) -> [String; 4] {
    let ty = if property.is_condition { "condition".into() } else { format!("`{}`", property.ty) };
    let default = match &property.presence {
        Presence::Required => "(required)".into(),
        Presence::Optional => String::new(),
        Presence::Default(value) => format!("`= {value}`"),
    };
    let secret = if property.takes_secret { " It can hold a secret." } else { "" };
    [format!("`{}`", property.name), ty, default, format!("{}{secret}", property.doc)]
}
