//! The spelling that fstab and the kernel's table of mounts share.

const ESCAPES: [(char, &str); 5] =
    [(' ', "\\040"), ('\t', "\\011"), ('\n', "\\012"), ('#', "\\043"), ('\\', "\\134")];

pub fn escape(text: &str) -> String {
    let escaped =
        |c| ESCAPES.iter().find(|(plain, _)| *plain == c).map_or(c.into(), |(_, code)| (*code).to_owned());
    text.chars().map(escaped).collect()
}

pub fn unescape(text: &str) -> String {
    // The backslash goes last, so that what follows it is not decoded twice.
    ESCAPES.iter().fold(text.into(), |text, (plain, code)| text.replace(code, &plain.to_string()))
}

/// The items of a list, which commas outside double quotes separate.
pub fn split_options(list: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let separates = move |c| {
        is_quoted ^= c == '"';
        c == ',' && !is_quoted
    };
    list.split(separates).filter(|item| !item.is_empty())
}
