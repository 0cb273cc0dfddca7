//! The names of registry keys.

use std::fmt;

use dscc_model::text;

use crate::common::fold_case;

/// Windows' limit for one name in a key's path, in UTF-16 units.
const LONGEST_NAME: usize = 255;
const MACHINE_HIVES: [&str; 5] = ["SOFTWARE", "SYSTEM", "SECURITY", "HARDWARE", "SAM"];

/// The large keys under `HKLM\SOFTWARE` that 32-bit and 64-bit programs share.
const SHARED_BY_VIEWS: [&str; 4] = [
    "policies",
    r"microsoft\windows\currentversion\policies",
    r"microsoft\systemcertificates",
    "wow6432node",
];

/// Below `HKLM`. Neither these nor the keys above them can be deleted.
const VITAL: [&str; 12] = [
    r"software\classes\clsid",
    r"software\microsoft\cryptography",
    r"software\microsoft\windows\currentversion",
    r"software\microsoft\windows nt\currentversion\profilelist",
    r"software\microsoft\windows nt\currentversion\winlogon",
    r"system\currentcontrolset\control\class",
    r"system\currentcontrolset\control\lsa",
    r"system\currentcontrolset\control\session manager\environment",
    r"system\currentcontrolset\enum",
    r"system\currentcontrolset\services",
    r"system\mounteddevices",
    r"system\select",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KeyName<'a> {
    /// Whether it is under `HKU`, and not `HKLM`.
    pub is_of_users: bool,
    /// What follows the root.
    pub path: &'a str,
}

impl<'a> KeyName<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let (root, path) = text.split_once('\\').unwrap_or((text, ""));
        let is_of_users = match &*root.trim_end_matches(':').to_ascii_uppercase() {
            "HKLM" | "HKEY_LOCAL_MACHINE" => false,
            "HKU" | "HKEY_USERS" => true,
            "HKCU" | "HKEY_CURRENT_USER" => {
                return Err(
                    r"the agent runs as the system, so `HKCU` would be no person's key; use `HKU\SID`".into(),
                );
            }
            "HKCR" | "HKEY_CLASSES_ROOT" => {
                return Err(r"`HKCR` is a mix of two keys; use `HKLM\SOFTWARE\Classes`".into());
            }
            _ => return Err(r"a key starts with `HKLM\` or `HKU\`".into()),
        };
        for name in path.split('\\') {
            if name.is_empty() || name.trim() != name {
                return Err("a name in this key is empty, or starts or ends with white space".into());
            }
            if name.contains(char::is_control) {
                return Err("a key cannot hold a control character; write it between single quotes".into());
            }
            if name.encode_utf16().count() > LONGEST_NAME {
                return Err(format!("a name in a key may have {LONGEST_NAME} characters at most"));
            }
        }
        let key = Self { is_of_users, path };
        let hive = key.hive().path;
        if !is_of_users
            && !MACHINE_HIVES.iter().any(|known| known.eq_ignore_ascii_case(hive))
            && let Some(meant) = text::closest(hive, MACHINE_HIVES)
        {
            return Err(format!(r"there is no `HKLM\{hive}`; did you mean `HKLM\{meant}`?"));
        }
        Ok(key)
    }

    /// The key just below the root. Windows loads those from files, so none can be made.
    pub fn hive(self) -> Self {
        Self { path: self.path.split('\\').next().unwrap_or_default(), ..self }
    }

    /// The keys between its hive and itself, from the top, and then itself.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        let ends = self.path.match_indices('\\').map(|(end, _)| end).chain([self.path.len()]);
        ends.skip(1).map(move |end| Self { path: &self.path[..end], ..self })
    }

    /// The same for every spelling of one key.
    pub fn identity(self, is_32_bit: bool) -> String {
        let path = fold_case(self.path);
        let is_shared = |rest: &str| SHARED_BY_VIEWS.iter().any(|shared| is_within(rest, shared));
        match path.strip_prefix(r"software\") {
            Some(rest) if is_32_bit && !self.is_of_users && !is_shared(rest) => {
                format!(r"HKLM\software\wow6432node\{rest}")
            }
            _ => KeyName { path: &path, ..self }.to_string(),
        }
    }

    pub fn is_vital(self) -> bool {
        let path =
            fold_case(self.path).replace(r"\wow6432node", "").replace("controlset001", "currentcontrolset");
        if self.is_of_users {
            return path
                .split_once('\\')
                .is_none_or(|(_, rest)| is_within(r"software\microsoft\windows", rest));
        }
        !path.contains('\\')
            || ["sam", "security"].iter().any(|hive| is_within(&path, hive))
            || VITAL.iter().any(|vital| is_within(vital, &path))
    }
}

fn is_within(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('\\'))
}

impl fmt::Display for KeyName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, r"{}\{}", if self.is_of_users { "HKU" } else { "HKLM" }, self.path)
    }
}
