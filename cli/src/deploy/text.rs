//! Builds styled lines from text that Azure, or anybody who can name a thing in it, has written.

use std::fmt::{Display, Write};

use anstyle::Style;

use crate::output::{BOLD, printable};

#[derive(Default)]
pub struct Text(String);

impl Text {
    /// Control characters are escaped, so that a name cannot redraw the plan around it.
    pub fn line(&mut self, indent: usize, style: Style, content: impl Display) {
        let _ = writeln!(self.0, "{:indent$}{style}{}{style:#}", "", printable(&content.to_string()));
    }

    /// One blank line, however often it is asked for.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    /// A heading with its lines, or nothing when there are none.
    pub fn section(&mut self, heading: &str, lines: impl IntoIterator<Item = String>) {
        for (index, line) in lines.into_iter().enumerate() {
            if index == 0 {
                self.gap();
                self.line(0, BOLD, heading);
            }
            self.line(2, Style::new(), line);
        }
    }

    pub fn finish(self) -> String {
        self.0
    }
}
