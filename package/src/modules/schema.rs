//! Resources that a `.schema.mof` declares.

use dscc_model::dsc::{Implementation, ResourceType};
use dscc_model::{Type, text};

use super::shapes::{Access, Field, Found, Holds, Shape, Shapes};
use super::{Files, ModuleError, asks_for_restart, find_file, source_text, strip_ending};
use crate::embedded::{PAIR_CLASS, is_credential_class};
use crate::mof;

/// The `X` of `DSCResources/X/X.ending`, the only place where DSC looks.
pub(super) fn resource_folder<'a>(path: &'a str, ending: &str) -> Option<&'a str> {
    let (top, rest) = strip_ending(path, ending)?.split_once('/')?;
    let (folder, stem) = rest.split_once('/')?;
    (top.eq_ignore_ascii_case("DSCResources") && folder.eq_ignore_ascii_case(stem)).then_some(stem)
}

pub(super) fn read(files: &Files, found: &mut Found) -> Result<(), ModuleError> {
    const ENDING: &str = ".schema.mof";
    for (path, bytes) in files.iter().filter(|(path, _)| resource_folder(path, ENDING).is_some()) {
        let source = source_text(path, bytes)?;
        let document = mof::read(&source).map_err(|error| ModuleError::Mof { file: path.clone(), error })?;
        let shapes = std::iter::once(pair_shape()).chain(document.classes.iter().map(shape));
        let shapes: Shapes = shapes.map(|it| (it.name.to_ascii_lowercase(), it)).collect();

        let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        let beside =
            |ending| find_file(files, folder, &format!("{}{ending}", &path[..path.len() - ENDING.len()]));
        let code = beside(".psm1");
        let script = beside(".psd1").or(code).map(|(path, _)| path.clone());
        let may_ask_for_restart =
            code.and_then(|(_, code)| text::decode(code).ok()).is_some_and(|it| asks_for_restart(&it));
        let is_resource =
            |class: &&mof::Class| class.parent.is_some_and(|it| it.eq_ignore_ascii_case("OMI_BaseResource"));
        for class in document.classes.iter().filter(is_resource) {
            let started = ResourceType {
                friendly_name: class.qualifiers.text("FriendlyName").unwrap_or(class.name).into(),
                class_name: class.name.into(),
                implementation: Implementation::Schema { script: script.clone() },
                may_ask_for_restart,
                ..ResourceType::default()
            };
            found.add(started, &shapes);
        }
    }
    Ok(())
}

/// For a property that takes one pair. Only a list of them is a map.
fn pair_shape() -> Shape {
    let field = |name: &str, access| Field {
        name: name.into(),
        holds: Holds::Plain(Type::String),
        is_array: false,
        access,
        doc: String::new(),
    };
    Shape {
        name: PAIR_CLASS.into(),
        parent: None,
        fields: vec![field("Key", Access::Key), field("Value", Access::Write)],
    }
}

fn shape(class: &mof::Class) -> Shape {
    Shape {
        name: class.name.into(),
        parent: class.parent.map(str::to_owned),
        fields: class.properties.iter().map(field).collect(),
    }
}

fn field(property: &mof::Property) -> Field {
    let qualifiers = &property.qualifiers;
    let mut is_array = property.is_array;
    let holds = match (
        qualifiers.text("EmbeddedInstance"),
        Holds::primitive(&property.data_type.to_ascii_lowercase()),
    ) {
        (None, Some(primitive)) => {
            let allowed = qualifiers.get("ValueMap").or(qualifiers.get("Values"));
            primitive
                .one_of(allowed.map_or(&[][..], mof::Value::items).iter().filter_map(mof::Value::as_text))
        }
        (embedded, _) => match embedded.unwrap_or(property.data_type) {
            class if is_credential_class(class) => Holds::Credential,
            class if is_array && class.eq_ignore_ascii_case(PAIR_CLASS) => {
                is_array = false;
                Holds::Plain(Type::map(Type::String))
            }
            class => Holds::Instance(class.into()),
        },
    };
    let access = [
        ("Key", Access::Key),
        ("Required", Access::Required),
        ("Write", Access::Write),
        ("Read", Access::Read),
    ]
    .into_iter()
    .find_map(|(qualifier, access)| qualifiers.is_set(qualifier).then_some(access));
    let doc = qualifiers.text("Description").unwrap_or_default().into();
    Field { name: property.name.into(), holds, is_array, access: access.unwrap_or(Access::Write), doc }
}
