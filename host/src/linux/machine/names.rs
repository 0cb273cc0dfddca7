//! File names are bytes, and paths here are text. Each byte that is not UTF-8 travels as a character of
//! Unicode's last private-use plane, and turns back into that byte on its way to the kernel.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;

const STAND_INS: u32 = 0x10_FE00;

fn stand_in(byte: u8) -> char {
    char::from_u32(STAND_INS + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// No ASCII byte has a stand-in, so none can smuggle in a slash or a dot.
fn byte_of(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(STAND_INS)?).ok().filter(|byte| !byte.is_ascii())
}

pub fn has_raw_bytes(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(|character| byte_of(character).is_some())
}

pub fn to_text(name: &[u8]) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        // A name that itself holds a stand-in must not be taken for another name.
        if has_raw_bytes(chunk.valid()) {
            text.extend(chunk.valid().bytes().map(|it| if it.is_ascii() { it.into() } else { stand_in(it) }));
        } else {
            text.push_str(chunk.valid());
        }
        text.extend(chunk.invalid().iter().copied().map(stand_in));
    }
    text
}

pub fn to_os(text: &str) -> Cow<'_, OsStr> {
    if !has_raw_bytes(text) {
        return OsStr::new(text).into();
    }
    let mut bytes = Vec::new();
    for character in text.chars() {
        match byte_of(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

/// For people: `caf\xE9`.
pub fn shown(text: &str) -> String {
    let show = |it: char| byte_of(it).map_or_else(|| it.to_string(), |byte| format!("\\x{byte:02X}"));
    text.chars().map(show).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn every_name_comes_back_as_it_was() {
        let pieces: [&[u8]; 7] = [
            b"a",
            b"\xE9",
            b"\xF4\x8F",
            b"\xBB\xA9",
            "é".as_bytes(),
            "\u{10FEE9}".as_bytes(),
            "\u{10FE2F}".as_bytes(),
        ];
        for first in pieces {
            for second in pieces {
                for third in pieces {
                    let name = [first, second, third].concat();
                    assert_eq!(to_os(&to_text(&name)).as_bytes(), name);
                }
            }
        }
    }
}
