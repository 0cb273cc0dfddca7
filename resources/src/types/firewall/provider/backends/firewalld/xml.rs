//! As much XML as firewalld's files use.

use crate::prelude::provider::*;

#[derive(Clone, Default, Debug, PartialEq)]
pub(crate) struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    pub text: String,
    pub children: Vec<Element>,
}

impl Element {
    pub fn new(name: &str, attributes: &[(&str, &str)]) -> Self {
        let attributes = attributes.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect();
        Self { name: name.into(), attributes, ..Self::default() }
    }

    pub fn read(machine: &Machine, path: &str) -> Result<Option<Self>> {
        let Some(text) = machine.read_text(path)? else { return Ok(None) };
        Self::parse(&text).map(Some).ok_or_else(|| Error::new(format!("{path} is not well-formed XML")))
    }

    pub fn parse(mut text: &str) -> Option<Self> {
        const DEEPEST: usize = 16;
        let mut open = vec![Self::default()];
        while let Some((before, rest)) = text.split_once('<') {
            open.last_mut()?.text += before;
            if let Some(comment) = rest.strip_prefix("!--") {
                text = comment.split_once("-->")?.1;
                continue;
            }
            let tag;
            (tag, text) = rest.split_once('>')?;
            if tag.starts_with(['?', '!']) {
                continue;
            }
            if !tag.starts_with('/') {
                open.push(Self::opened_by(tag.trim_end_matches('/'))?);
            }
            if tag.starts_with('/') || tag.ends_with('/') {
                let closed = open.pop()?;
                open.last_mut()?.children.push(closed);
            }
            if open.len() > DEEPEST {
                return None;
            }
        }
        let [document] = <[Self; 1]>::try_from(open).ok()?;
        document.children.into_iter().next()
    }

    fn opened_by(tag: &str) -> Option<Self> {
        let (name, mut rest) = tag.split_once(char::is_whitespace).unwrap_or((tag, ""));
        let mut element = Self::new(name, &[]);
        while let Some((key, quoted)) = rest.split_once('=') {
            let mut quoted = quoted.trim_start().chars();
            let (quote, value) = (quoted.next()?, quoted.as_str());
            let (value, after) = value.split_once(quote)?;
            element.attributes.push((key.trim().into(), value.into()));
            rest = after;
        }
        Some(element)
    }

    /// An attribute; empty if there is none.
    pub fn get(&self, key: &str) -> &str {
        self.attributes.iter().find(|(name, _)| name == key).map_or("", |(_, value)| value)
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(dscc_testkit::seeded(256))]

        #[test]
        fn quotes_gaps_and_comments_change_nothing(quote in "['\"]", gap in "[ \t\r\n]{1,3}", comment in "[a-z<>/ ]*") {
            let text = format!("<?xml?><zone><!--{comment}--><port{gap}port{gap}={gap}{quote}22{quote}{gap}/></zone>");
            prop_assert_eq!(Element::parse(&text).unwrap().children, [Element::new("port", &[("port", "22")])]);
            prop_assert_eq!(Element::parse(&text[..text.len() - 7]), None);
        }
    }
}
