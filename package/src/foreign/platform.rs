//! Which platform a foreign document is for.

use dscc_model::dsc::Implementation;
use dscc_model::{Kind, Platform, Resource, Value};

/// The platform, and whether it is only a guess.
pub(super) fn of(name: &str, resources: &[Resource]) -> (Platform, bool) {
    let types =
        || resources.iter().filter_map(|it| if let Kind::Imported(of) = &it.kind { Some(of) } else { None });
    let is_named = |word: &str| {
        types().any(|it| format!("{} {}", it.class_name, it.module_name).to_lowercase().contains(word))
    };
    let texts = || {
        resources
            .iter()
            .flat_map(|it| it.properties.iter())
            .filter_map(|(_, it)| it.as_value().and_then(Value::as_str))
    };

    if is_named("linux") || types().any(|it| it.module_name.starts_with("nx") || it.is_from_dsc_for_linux()) {
        return (Platform::Linux, false);
    }
    if is_named("windows") || types().any(|it| matches!(it.implementation, Implementation::Schema { .. })) {
        return (Platform::Windows, false);
    }
    match (texts().any(is_linux_path), texts().any(is_windows_path)) {
        (true, false) => (Platform::Linux, false),
        (false, true) => (Platform::Windows, false),
        _ if name.to_lowercase().contains("linux") => (Platform::Linux, true),
        _ if name.to_lowercase().contains("windows") => (Platform::Windows, true),
        // Classes can at least be tried on Linux; most other modules in use are for Windows.
        _ if types().all(|it| it.implementation == Implementation::Class) => (Platform::Linux, true),
        _ => (Platform::Windows, true),
    }
}

fn is_linux_path(text: &str) -> bool {
    ["/etc/", "/var/", "/usr/", "/opt/", "/home/", "/root/", "/tmp/"]
        .iter()
        .any(|folder| text.starts_with(folder))
}

fn is_windows_path(text: &str) -> bool {
    text.get(1..3) == Some(":\\")
        || ["HKLM:", "HKCU:", "HKEY_", "Cert:"].iter().any(|root| text.starts_with(root))
}
