//! A diagnostic for a terminal, and as JSON.

use std::borrow::Cow;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Patch, Renderer, Snippet};
use dscc_model::{credentials, text};
use serde_json::json;

use super::{Diagnostic, LONGEST_MESSAGE, Severity};
use crate::{FileId, Location, SourceFile, Sources};

impl Diagnostic {
    /// The message with its source excerpts, with no line end after it.
    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        let level = match self.severity() {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut main = Group::with_title(level.primary_title(&self.message).id(self.code.id()));

        let primary = self.location.map(|at| (AnnotationKind::Primary, at, self.label.as_deref()));
        let related =
            self.related.iter().map(|label| (AnnotationKind::Context, label.location, Some(&*label.message)));
        let marks: Vec<_> = primary.into_iter().chain(related).collect();
        let mut files: Vec<FileId> = Vec::new();
        for (_, at, _) in &marks {
            if !files.contains(&at.file) {
                files.push(at.file);
            }
        }
        for file in files {
            let marks = || marks.iter().filter(move |(_, at, _)| at.file == file);
            let excerpt = Excerpt::around(sources.get(file), marks().map(|(_, at, _)| *at));
            let marks = marks().map(|(kind, at, label)| kind.span(excerpt.range(*at)).label(*label));
            main = main.element(excerpt.snippet().annotations(marks));
        }

        let help = self.help.as_deref();
        let report = match (&self.fix, help) {
            (Some(fix), _) => {
                let excerpt = Excerpt::around(sources.get(fix.location.file), [fix.location].into_iter());
                let patch =
                    excerpt.snippet().patch(Patch::new(excerpt.range(fix.location), &fix.replacement));
                vec![main, Level::HELP.secondary_title(help.unwrap_or("write this")).element(patch)]
            }
            (None, Some(help)) => vec![main.element(Level::HELP.message(help))],
            (None, None) => vec![main],
        };
        let drawn = if colour { Renderer::styled() } else { Renderer::plain() }.render(&report);
        // The renderer cuts only the lines that it marks.
        text::join(drawn.split('\n').map(|line| text::shorten(line, LONGEST_MESSAGE)), "\n")
    }

    /// The form that `--format json` prints.
    pub fn to_json(&self, sources: &Sources) -> serde_json::Value {
        let place = |at: Location| {
            let file = sources.get(at.file);
            json!({ "file": file.name(), "start": file.position(at.span.start), "end": file.position(at.span.end) })
        };
        let related = self.related.iter();
        let related =
            related.map(|label| json!({ "location": place(label.location), "message": label.message }));
        json!({
            "code": self.code.id(),
            "severity": self.severity(),
            "message": self.message,
            "location": self.location.map(place),
            "label": self.label,
            "related": related.collect::<Vec<_>>(),
            "help": self.help,
            "fix": self.fix.as_ref().map(|fix| json!({ "location": place(fix.location), "replacement": fix.replacement })),
        })
    }
}

/// The whole lines that hold some places, so that drawing does not take longer in a longer file.
struct Excerpt<'a> {
    file: &'a SourceFile,
    first_line: usize,
    bytes: Range<usize>,
}

impl<'a> Excerpt<'a> {
    fn around(file: &'a SourceFile, places: impl Iterator<Item = Location> + Clone) -> Self {
        let start = places.clone().map(|at| at.span.start).min().unwrap_or(0);
        let end = places.map(|at| at.span.end).max().unwrap_or(0);
        // What is missing at the very end is shown after the last line.
        let first_line = file.position(start.min((file.text.len() as u32).saturating_sub(1))).line;
        Self {
            file,
            first_line,
            bytes: file.line_start(first_line)..file.line_start(file.position(end).line + 1),
        }
    }

    fn range(&self, at: Location) -> Range<usize> {
        let inside = |offset: u32| self.file.text.floor_char_boundary(offset as usize) - self.bytes.start;
        inside(at.span.start)..inside(at.span.end)
    }

    /// Messages end up in the logs of pipelines, so credentials are starred out, byte for byte.
    fn snippet<T: Clone>(&self) -> Snippet<'a, T> {
        let mut text = Cow::Borrowed(&self.file.text[self.bytes.clone()]);
        for (_, range) in credentials::find_shapes(&text) {
            let stars = text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { '*' });
            let stars: String = stars.collect();
            text.to_mut().replace_range(range, &stars);
        }
        Snippet::source(text).line_start(self.first_line).path(self.file.name())
    }
}
