//! The paragraphs of `Field: value` lines in which dpkg and debconf keep their databases.

/// The values of `fields` in each paragraph, empty where one is left out. Of a value that goes on over more
/// lines, only the first is given.
pub fn read<'a, const N: usize>(text: &'a str, fields: [&'a str; N]) -> impl Iterator<Item = [&'a str; N]> {
    let paragraphs = text.split("\n\n").filter(|paragraph| !paragraph.trim().is_empty());
    paragraphs.map(move |paragraph| {
        let mut values = [""; N];
        for (name, value) in
            paragraph.lines().filter(|line| !line.starts_with(' ')).filter_map(|line| line.split_once(':'))
        {
            if let Some(at) = fields.iter().position(|field| *field == name) {
                values[at] = value.trim();
            }
        }
        values
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(dscc_testkit::seeded(128))]

        #[test]
        fn a_description_cannot_pass_for_a_field(
            packages in prop::collection::vec(("[a-z:+]{1,8}", "( (Package: x|\\.|[ -~]{1,9})\n){0,3}"), 0..5),
        ) {
            let paragraph = |(name, more): &(String, String)| format!("Description: d\n{more}Package: {name}\n{more}\n");
            let text: String = packages.iter().map(paragraph).collect();
            let expected = packages.iter().map(|(name, _)| [name.as_str(), ""]);
            prop_assert!(super::read(&text, ["Package", "Version"]).eq(expected));
        }
    }
}
