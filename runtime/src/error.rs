//! Why a resource could not be judged or set.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// Never holds a file's content or the value of a property that can be secret.
    pub message: String,
    /// Text from a program or a file, which is withheld when the resource handles a secret.
    pub quoted: Option<String>,
    /// Set did not go wrong; it could not tell whether going on was safe.
    pub is_unknown: bool,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), quoted: None, is_unknown: false }
    }

    /// "cannot read /etc/x: Permission denied"
    pub fn io(verb: &str, object: impl Display, cause: impl Into<std::io::Error>) -> Self {
        let cause = match cause.into() {
            long if long.kind() == std::io::ErrorKind::ArgumentListTooLong => {
                "its script or one of its values is over Linux's limit of 128 KiB".into()
            }
            other => other.to_string(),
        };
        Self::new(format!("cannot {verb} {object}: {}", cause.split(" (os error").next().unwrap_or_default()))
    }

    /// Keeps the end of long text, where programs say what went wrong.
    pub fn quoting(self, text: &str) -> Self {
        const LONGEST: usize = 600;
        let text = text.trim();
        let quoted = match text.char_indices().nth_back(LONGEST) {
            Some((start, _)) => format!("…{}", &text[start..]),
            None => text.into(),
        };
        Self { quoted: Some(quoted).filter(|quoted| !quoted.is_empty()), ..self }
    }

    pub fn unknown(self) -> Self {
        Self { is_unknown: true, ..self }
    }

    /// Puts "context: " before the message.
    pub fn context(self, context: impl Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.quoted.iter().try_for_each(|quoted| write!(f, ": {quoted}"))
    }
}

impl std::error::Error for Error {}
