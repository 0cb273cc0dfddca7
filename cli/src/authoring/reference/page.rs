//! One way to write a page, for both the manual and a terminal.

use std::fmt::Write;

const TERMINAL_WIDTH: usize = 100;

pub struct Page {
    text: String,
    is_markdown: bool,
}

impl Page {
    pub fn markdown() -> Self {
        let text = "<!-- Generated: do not edit. Run `cargo run -- reference docs/reference`. -->\n\n".into();
        Self { text, is_markdown: true }
    }

    pub fn terminal() -> Self {
        Self { text: String::new(), is_markdown: false }
    }

    pub fn finish(self) -> String {
        self.text.trim_end().to_owned() + "\n"
    }

    fn push(&mut self, block: &str) {
        if !block.trim().is_empty() {
            self.text.extend([block.trim_end(), "\n\n"]);
        }
    }

    pub fn heading(&mut self, level: usize, title: &str) {
        self.push(&match self.is_markdown {
            true => format!("{} {title}", "#".repeat(level)),
            false => format!("{title}\n{}", "-".repeat(title.chars().count())),
        });
    }

    pub fn prose(&mut self, markdown: &str) {
        if self.is_markdown {
            return self.push(markdown);
        }
        self.push(
            &unwrapped_lines(markdown).iter().map(|line| wrap(&without_markup(line), "")).collect::<String>(),
        );
    }

    pub fn code(&mut self, language: &str, code: &str) {
        self.push(&match self.is_markdown {
            true => format!("```{language}\n{}\n```", code.trim_end()),
            false => code.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect(),
        });
    }

    /// In a terminal, a row of more than two cells is a line of headings above its last cell.
    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        let rows: Vec<_> = rows.into_iter().collect();
        if rows.is_empty() {
            return;
        }
        let mut table = String::new();
        if self.is_markdown {
            let _ = writeln!(table, "| {} |\n|{}", header.join(" | "), "---|".repeat(N));
        }
        let width = rows.iter().map(|row| row[0].len()).max().unwrap_or(0);
        for row in rows {
            let _ = match (self.is_markdown, &row[..]) {
                (true, _) => writeln!(
                    table,
                    "| {} |",
                    row.map(|cell| cell.replace('|', "\\|").replace('\n', " ")).join(" | ")
                ),
                (false, [name, meaning]) => writeln!(table, "  {name:width$}  {meaning}"),
                (false, _) => {
                    let head = format!("{}: {}", row[0], row[1..N - 1].join(" ")).replace('`', "");
                    let meaning =
                        if row[N - 1].is_empty() { String::new() } else { wrap(&row[N - 1], "      ") };
                    write!(table, "  {}\n{meaning}", head.trim_end())
                }
            };
        }
        self.push(&table);
    }
}

/// Each paragraph, list item or table row as one line, so that it can be wrapped to another width.
fn unwrapped_lines(markdown: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in markdown.lines() {
        let continues = !line.is_empty() && !line.starts_with("- ") && !line.starts_with('|');
        match lines.last_mut() {
            Some(last) if continues && !last.is_empty() => last.extend([" ", line.trim_start()]),
            _ => lines.push(line.to_owned()),
        }
    }
    lines
}

/// A line without the Markdown that only gets in the way in a terminal: the targets of links, and a bold start.
fn without_markup(line: &str) -> String {
    let (mut plain, mut rest) = (String::new(), line);
    while let Some((before, after)) = rest.split_once("](")
        && let Some((before, label)) = before.rsplit_once('[')
        && let Some((_target, after)) = after.split_once(')')
    {
        plain.extend([before, label]);
        rest = after;
    }
    plain += rest;
    match plain.strip_prefix("**") {
        Some(bold) => bold.replacen("**", "", 1),
        None => plain,
    }
}

fn wrap(line: &str, indent: &str) -> String {
    let mut wrapped = indent.to_owned();
    let mut column = indent.len();
    for word in line.split_inclusive(' ') {
        let width = word.chars().count();
        if column + width > TERMINAL_WIDTH && column > indent.len() {
            wrapped = format!("{}\n{indent}", wrapped.trim_end());
            column = indent.len();
        }
        wrapped += word;
        column += width;
    }
    wrapped + "\n"
}
