//! Why a package or a document could not be read.

use std::fmt::Display;

use crate::{FORMAT, LineColumn, mof};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[cfg(feature = "archive")]
    #[error(transparent)]
    Zip(#[from] crate::ZipError),
    #[error("a package has exactly one .mof file at its root, and this zip has {count}")]
    DocumentCount { count: usize },
    #[error("cannot read `{file}`: {cause}")]
    Unreadable { file: String, cause: String },
    #[error("`{file}` is not valid: {cause}")]
    Invalid { file: String, cause: String },
    #[error("`{file}`, {error}")]
    Mof { file: String, error: mof::Error },
    #[error("`{file}`, {place}: {cause}")]
    Instance { file: String, place: LineColumn, cause: String },
    #[error("the package has format {found}, and this version of dscc reads formats up to {FORMAT}")]
    Format { found: u32 },
}

impl ReadError {
    pub(crate) fn invalid(file: &str, cause: impl Display) -> Self {
        Self::Invalid { file: file.into(), cause: cause.to_string() }
    }

    pub(crate) fn unreadable(file: impl Display, cause: impl Display) -> Self {
        Self::Unreadable { file: file.to_string(), cause: cause.to_string() }
    }
}

/// A document's decoded text with its file's name, which can place an error.
pub(crate) struct Source<'a> {
    file: &'a str,
    text: std::borrow::Cow<'a, str>,
}

impl<'a> Source<'a> {
    pub fn decode(file: &'a str, bytes: &'a [u8]) -> Result<Self, ReadError> {
        let text = dscc_model::text::decode(bytes).map_err(|error| ReadError::invalid(file, error))?;
        Ok(Source { file, text })
    }

    pub fn parse(&self) -> Result<mof::Document<'_>, ReadError> {
        mof::read(&self.text).map_err(|error| ReadError::Mof { file: self.file.into(), error })
    }

    pub fn place(&self, offset: usize) -> LineColumn {
        LineColumn::of(&self.text, offset)
    }

    pub fn error_at(&self, instance: &mof::Instance, cause: String) -> ReadError {
        ReadError::Instance { file: self.file.into(), place: self.place(instance.offset), cause }
    }
}
