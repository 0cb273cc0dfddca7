//! One line of sshd's configuration, and the condition of a `Match` line.

const BLANK: [char; 4] = [' ', '\t', '\r', '\x0c'];

/// A line that is neither blank nor a comment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Directive<'a> {
    pub keyword: &'a str,
    /// All that stands before the arguments: indentation, the keyword and what follows it.
    pub head: &'a str,
    /// The rest, with any comment.
    pub arguments: &'a str,
}

impl<'a> Directive<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim_end_matches(BLANK);
        let text = line.trim_start_matches(BLANK);
        let text = text.strip_prefix('=').unwrap_or(text).trim_start_matches(BLANK);
        let (keyword, rest) = text.split_at(text.find([' ', '\t', '\r', '=']).unwrap_or(text.len()));
        let rest = rest.trim_start_matches(BLANK);
        let arguments = rest.strip_prefix('=').unwrap_or(rest).trim_start_matches(BLANK);
        let head = &line[..line.len() - arguments.len()];
        let keyword = keyword.trim_matches('"');
        (!keyword.is_empty() && !keyword.starts_with('#')).then_some(Self { keyword, head, arguments })
    }

    pub fn is(&self, keyword: &str) -> bool {
        self.keyword.eq_ignore_ascii_case(keyword)
    }

    /// The comment after the arguments, with the space before it.
    pub fn comment(&self) -> &'a str {
        let end = scan(self.arguments).map_or(self.arguments.len(), |(_, end)| end);
        &self.arguments[end..]
    }
}

/// The arguments without their quotes, up to a comment. `None` when a quote is not closed.
pub fn split_arguments(arguments: &str) -> Option<Vec<String>> {
    scan(arguments).map(|(words, _)| words)
}

/// The words, and where the last one ends.
fn scan(arguments: &str) -> Option<(Vec<String>, usize)> {
    let (mut words, mut end) = (Vec::new(), 0);
    let mut characters = arguments.char_indices().peekable();
    loop {
        while characters.next_if(|(_, c)| matches!(c, ' ' | '\t')).is_some() {}
        if matches!(characters.peek(), None | Some((_, '#'))) {
            return Some((words, end));
        }
        let (mut word, mut quote) = (String::new(), None);
        while let Some((_, c)) = characters.next_if(|(_, c)| quote.is_some() || !matches!(c, ' ' | '\t')) {
            match (c, quote) {
                ('\\', _) => {
                    let is_escaped = |(_, next): &(usize, char)| {
                        matches!(next, '\'' | '"' | '\\') || (*next == ' ' && quote.is_none())
                    };
                    word.push(characters.next_if(is_escaped).map_or('\\', |(_, next)| next));
                }
                ('"' | '\'', None) => quote = Some(c),
                (_, Some(open)) if c == open => quote = None,
                _ => word.push(c),
            }
        }
        if quote.is_some() {
            return None;
        }
        end = characters.peek().map_or(arguments.len(), |(at, _)| *at);
        words.push(word);
    }
}

const CRITERIA: [&str; 8] =
    ["User", "Group", "Host", "Address", "LocalAddress", "LocalPort", "RDomain", "Version"];

/// What must all hold for a `Match` block to apply: criteria with their patterns, sorted. `Match all` has none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Condition(pub Vec<(&'static str, String)>);

impl Condition {
    /// The error completes "…is wrong: ".
    pub fn parse(arguments: &str) -> Result<Self, String> {
        let words = split_arguments(arguments).ok_or("a quote is not closed")?;
        if matches!(&words[..], [only] if only.eq_ignore_ascii_case("all")) {
            return Ok(Self::default());
        }
        let expected =
            || format!("a condition is pairs of a criterion ({}) and patterns", CRITERIA.join(", "));
        let (mut criteria, mut words) = (Vec::new(), words.iter());
        while let Some(word) = words.next() {
            if word.eq_ignore_ascii_case("Invalid-User") {
                criteria.push(("Invalid-User", String::new()));
                continue;
            }
            let pair = word.split_once('=').or_else(|| Some((word, words.next()?)));
            let (name, patterns) = pair.filter(|(_, patterns)| !patterns.is_empty()).ok_or_else(expected)?;
            let name = CRITERIA.iter().find(|known| known.eq_ignore_ascii_case(name)).ok_or_else(expected)?;
            let mut patterns: Vec<_> = patterns.split(',').collect();
            patterns.sort_unstable();
            criteria.push((name, patterns.join(",")));
        }
        criteria.sort();
        if criteria.is_empty() { Err(expected()) } else { Ok(Self(criteria)) }
    }

    pub fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    /// The condition of a block in a file that another block includes.
    pub fn and(&self, other: &Self) -> Self {
        let mut criteria = [&self.0[..], &other.0].concat();
        criteria.sort();
        criteria.dedup();
        Self(criteria)
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let pairs = self.0.iter().map(|(name, patterns)| format!("{name} {patterns}"));
        let text = dscc_model::text::join(pairs, " ");
        write!(f, "Match {}", if self.is_all() { "all" } else { text.trim_end() })
    }
}
