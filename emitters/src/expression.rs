//! The template expressions of policy rules, and keeping users' text out of them.

/// Whether Azure would evaluate `text` where expressions are allowed.
pub fn is_bracketed(text: &str) -> bool {
    text.starts_with('[') && text.ends_with(']')
}

/// `text` as a JSON string that Azure reads back as `text`.
pub fn literal(text: &str) -> String {
    if is_bracketed(text) { format!("[{text}") } else { text.to_owned() }
}

/// `text` as a string inside an expression.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// A reference to a parameter, inside an expression.
pub fn parameter(name: &str) -> String {
    format!("parameters({})", quoted(name))
}

/// An expression that is one parameter's value.
pub fn value_of(name: &str) -> String {
    format!("[{}]", parameter(name))
}

/// What Resource Manager's `uniqueString` returns for these arguments.
///
/// It is a two-lane, 64-bit member of the MurmurHash3 family, in base 32.
pub fn unique_string(arguments: &[&str]) -> String {
    const C: [u32; 2] = [0x239b_961b, 0xab0e_9789];
    const SCRAMBLE: [u32; 2] = [15, 17];
    const ROTATE: [u32; 2] = [19, 13];
    const ADD: [u32; 2] = [0x561c_cd1b, 0x0bca_a747];

    let text = arguments.join("-");
    let mut lanes = [0u32; 2];
    for block in text.as_bytes().chunks(8) {
        for (lane, bytes) in block.chunks(4).enumerate() {
            let word = bytes.iter().rev().fold(0u32, |word, byte| word << 8 | u32::from(*byte));
            lanes[lane] ^= word.wrapping_mul(C[lane]).rotate_left(SCRAMBLE[lane]).wrapping_mul(C[1 - lane]);
            if block.len() == 8 {
                let mixed = lanes[lane].rotate_left(ROTATE[lane]).wrapping_add(lanes[1 - lane]);
                lanes[lane] = mixed.wrapping_mul(5).wrapping_add(ADD[lane]);
            }
        }
    }
    let combine = |[low, high]: [u32; 2]| [low.wrapping_add(high), high.wrapping_add(low.wrapping_add(high))];
    let avalanche = |lane: u32| {
        let lane = (lane ^ lane >> 16).wrapping_mul(0x85eb_ca6b);
        let lane = (lane ^ lane >> 13).wrapping_mul(0xc2b2_ae35);
        lane ^ lane >> 16
    };
    let [low, high] = combine(combine(lanes.map(|lane| lane ^ text.len() as u32)).map(avalanche));
    let hash = u64::from(high) << 32 | u64::from(low);
    let digits = b"abcdefghijklmnopqrstuvwxyz234567";
    (0..13).map(|index| char::from(digits[(hash << (5 * index) >> 59) as usize])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_with_both_brackets_is_escaped() {
        assert_eq!(literal("[parameters('x')]"), "[[parameters('x')]");
        assert_eq!(literal("[File]motd;Content"), "[File]motd;Content");
        assert_eq!(literal("a[0]"), "a[0]");
    }

    #[test]
    fn unique_string_gives_what_resource_manager_gives() {
        assert_eq!(unique_string(&[""]), "aaaaaaaaaaaaa");
        assert_eq!(unique_string(&["test"]), "rbgf3xv4ufgzg");
        assert_eq!(unique_string(&["test", "test2"]), "pivml2tg5alca");
        assert_eq!(unique_string(&["test", "test2", "test3"]), "bqgd334z2uj64");
        assert_eq!(unique_string(&["asd", "asdf", "asdf"]), "iizpqit7ih3cc");
    }
}
