//! The rules in a file under /etc/pam.d, as pam.conf(5) describes them.

use std::fmt;
use std::ops::Range;

use dscc_model::edits::Lines;

pub const TYPES: [&str; 4] = ["auth", "account", "password", "session"];

/// Each keyword with the actions that it stands for.
const KEYWORDS: [(&str, &str); 4] = [
    ("required", "success=ok new_authtok_reqd=ok ignore=ignore default=bad"),
    ("requisite", "success=ok new_authtok_reqd=ok ignore=ignore default=die"),
    ("sufficient", "success=done new_authtok_reqd=done default=ignore"),
    ("optional", "success=ok new_authtok_reqd=ok default=ignore"),
];

const ACTIONS: [&str; 6] = ["ignore", "bad", "die", "ok", "done", "reset"];

const RESULTS: &str = "success open_err symbol_err service_err system_err buf_err perm_denied auth_err \
    cred_insufficient authinfo_unavail user_unknown maxtries new_authtok_reqd acct_expired session_err \
    cred_unavail cred_expired cred_err no_module_data conv_err authtok_err authtok_recover_err \
    authtok_lock_busy authtok_disable_aging try_again ignore abort authtok_expired module_unknown bad_item \
    conv_again incomplete default";

/// What a rule does with each result of its module.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Control {
    Keyword(&'static str),
    /// `[result=action …]`, where an action may be a number of rules to jump over.
    Actions(Vec<(String, String)>),
    /// The module is the name of another file, whose rules stand in for this one.
    Include,
    /// The same, but they count as one rule.
    Substack,
}

impl Control {
    /// The error completes "…is wrong: ".
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        match (text.as_str(), KEYWORDS.iter().find(|(keyword, _)| *keyword == text)) {
            (_, Some((keyword, _))) => Ok(Self::Keyword(keyword)),
            ("include", _) => Ok(Self::Include),
            ("substack", _) => Ok(Self::Substack),
            _ => {
                let inside = text.strip_prefix('[').and_then(|text| text.strip_suffix(']'));
                let expected = "a control is required, requisite, sufficient, optional or [result=action …]";
                actions(inside.filter(|inside| !inside.trim().is_empty()).ok_or(expected)?).map(Self::Actions)
            }
        }
    }

    fn pairs(&self) -> Vec<(String, String)> {
        match self {
            Self::Keyword(keyword) => {
                let meaning = KEYWORDS.iter().find(|(other, _)| other == keyword);
                meaning.and_then(|(_, meaning)| actions(meaning).ok()).unwrap_or_default()
            }
            Self::Actions(pairs) => pairs.clone(),
            Self::Include | Self::Substack => Vec::new(),
        }
    }

    /// The action for each of `results`.
    fn actions_for<'r>(&self, results: impl IntoIterator<Item = &'r str>) -> Vec<String> {
        let pairs = self.pairs();
        let action = |result: &str| {
            let named = pairs.iter().rfind(|(other, _)| other == result);
            let pair = named.or_else(|| pairs.iter().find(|(other, _)| other == "default"));
            pair.map_or("bad", |(_, action)| action).to_owned()
        };
        results.into_iter().map(action).collect()
    }

    pub fn action(&self, result: &str) -> String {
        self.actions_for([result]).concat()
    }

    /// Each result that a module can give, with its action.
    pub fn outcomes(&self) -> Vec<(&'static str, String)> {
        RESULTS.split(' ').zip(self.actions_for(RESULTS.split(' '))).collect()
    }

    /// The same text for all spellings that act alike.
    pub fn meaning(&self) -> String {
        self.actions_for(RESULTS.split(' ')).join(" ")
    }

    /// How many rules each of its jumps passes over.
    pub fn jumps(&self) -> Vec<usize> {
        self.pairs().iter().filter_map(|(_, action)| action.parse().ok()).collect()
    }

    /// With each jump's length changed by `adjust`.
    pub(crate) fn with_jumps(&self, adjust: impl Fn(usize) -> usize) -> Self {
        let Self::Actions(pairs) = self else { return self.clone() };
        let adjusted = |action: &String| match action.parse().map(&adjust) {
            Ok(0) => "ignore".into(),
            Ok(length) => length.to_string(),
            Err(_) => action.clone(),
        };
        Self::Actions(pairs.iter().map(|(result, action)| (result.clone(), adjusted(action))).collect())
    }
}

fn actions(text: &str) -> Result<Vec<(String, String)>, String> {
    let tight = dscc_model::text::join(text.split('=').map(str::trim), "=");
    let pair = |pair: &str| match pair.split_once('=') {
        Some((result, _)) if !RESULTS.split(' ').any(|known| known == result) => {
            Err(format!("`{result}` is not a result of a PAM module"))
        }
        Some((result, action)) if ACTIONS.contains(&action) || action.parse::<u16>().is_ok_and(|n| n > 0) => {
            Ok((result.into(), action.into()))
        }
        _ => Err(format!("`{pair}` needs an action: {}, or a number of rules to jump", ACTIONS.join(", "))),
    };
    tight.split_whitespace().map(pair).collect()
}

impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Keyword(keyword) => f.write_str(keyword),
            Self::Actions(pairs) => {
                let pairs = pairs.iter().map(|(result, action)| format!("{result}={action}"));
                write!(f, "[{}]", dscc_model::text::join(pairs, " "))
            }
            Self::Include => f.write_str("include"),
            Self::Substack => f.write_str("substack"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not a PAM rule: {why}")]
pub struct BadRule {
    pub line: usize,
    pub why: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    pub lines: Range<usize>,
    /// `None` for Debian's `@include`, which is of every type.
    pub ty: Option<&'static str>,
    pub control: Control,
    pub module: String,
    /// As written, with any brackets.
    pub arguments: Vec<String>,
    /// The text before the control, between it and the module, and after the arguments.
    spacing: [String; 3],
}

impl Rule {
    pub(crate) fn new(ty: &'static str, control: Control, module: &str, arguments: Vec<String>) -> Self {
        let spacing = [format!("{ty}\t"), "\t".into(), String::new()];
        Self { lines: 0..0, ty: Some(ty), control, module: module.into(), arguments, spacing }
    }

    pub fn parse_all(lines: &Lines) -> Result<Vec<Self>, BadRule> {
        let (mut rules, mut index) = (Vec::new(), 0);
        while index < lines.len() {
            let (start, mut text) = (index, String::new());
            while index < lines.len() {
                let line = lines.line(index);
                index += 1;
                if line.trim().is_empty() || line.trim_start().starts_with('#') {
                    if text.is_empty() {
                        break;
                    }
                } else if !line.contains('#')
                    && let Some(part) = line.trim_end().strip_suffix('\\')
                {
                    text.extend([part, " "]);
                } else {
                    text.push_str(&line);
                    break;
                }
            }
            if !text.trim().is_empty() {
                rules.push(Self::parse(&text, start..index).map_err(|why| BadRule { line: start + 1, why })?);
            }
        }
        Ok(rules)
    }

    fn parse(text: &str, lines: Range<usize>) -> Result<Self, String> {
        let spans = fields(&text[..text.find('#').unwrap_or(text.len())]);
        let words: Vec<_> = spans.iter().map(|span| &text[span.clone()]).collect();
        match words[..] {
            ["@include", file, ..] => {
                Ok(Self { lines, ty: None, ..Self::new("", Control::Include, file, vec![]) })
            }
            [ty, control, module, ref arguments @ ..] => {
                let known =
                    TYPES.into_iter().find(|known| known.eq_ignore_ascii_case(ty.trim_start_matches('-')));
                let ty = known.ok_or_else(|| format!("its type must be one of {}", TYPES.join(", ")))?;
                let arguments = arguments.iter().map(|argument| (*argument).into()).collect();
                let spacing = [
                    &text[..spans[1].start],
                    &text[spans[1].end..spans[2].start],
                    &text[spans[spans.len() - 1].end..],
                ];
                let spacing = spacing.map(str::to_owned);
                Ok(Self { lines, spacing, ..Self::new(ty, Control::parse(control)?, module, arguments) })
            }
            _ => Err("it needs a type, a control and a module".into()),
        }
    }

    pub fn is_of(&self, ty: &str) -> bool {
        self.ty.is_none_or(|own| own == ty)
    }

    pub fn names_a_file(&self) -> bool {
        matches!(self.control, Control::Include | Control::Substack)
    }

    /// Whether its type has the leading `-` that says the module may be missing.
    pub fn tolerates_absence(&self) -> bool {
        self.spacing[0].trim_start().starts_with('-')
    }

    /// The module's file name, or the included file's.
    pub fn module_name(&self) -> &str {
        self.module.rsplit('/').next().unwrap_or_default()
    }

    pub fn has_argument(&self, argument: &str) -> bool {
        self.arguments.iter().any(|own| own == argument)
    }

    /// Its line in a file.
    pub(crate) fn text(&self) -> String {
        let [head, gap, tail] = &self.spacing;
        let gap = if gap.is_empty() { " " } else { gap };
        let arguments: String = self.arguments.iter().flat_map(|argument| [" ", argument]).collect();
        format!("{head}{}{gap}{}{arguments}{tail}", self.control, self.module)
    }
}

/// Words, where one in brackets may hold spaces.
pub(crate) fn fields(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut end) = (Vec::new(), 0);
    while let Some(start) = text[end..].find(|c| !matches!(c, ' ' | '\t')).map(|skipped| end + skipped) {
        let rest = &text[start..];
        let length = match rest.starts_with('[') {
            true => rest.match_indices(']').map(|(at, _)| at + 1).find(|end| !rest[..*end].ends_with("\\]")),
            false => rest.find([' ', '\t']),
        };
        end = start + length.unwrap_or(rest.len());
        spans.push(start..end);
    }
    spans
}
