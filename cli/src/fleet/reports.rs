//! Which forms of the status go where.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use dscc_azure::fleet::status::Status;

use super::{by_control, dashboard, export, text};
use crate::output;

const BUFFER_BYTES: usize = 1 << 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
    Junit,
    Html,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum View {
    Machine,
    Control,
}

#[derive(Debug, clap::Args)]
pub struct ReportArgs {
    /// Whether text, CSV and JUnit list machines or controls. JSON and the dashboard always hold both
    #[arg(long, value_enum, default_value = "machine")]
    by: View,

    /// The format of the report. By default it is text, or what the name of each --output file implies
    #[arg(long, value_enum)]
    format: Option<Format>,

    /// Write the report to a .html, .json, .csv, .xml or .txt file, and print the summary. You can repeat this option
    #[arg(long = "output", short, value_name = "FILE")]
    outputs: Vec<PathBuf>,
}

pub struct Reports<'a> {
    view: View,
    stdout: Format,
    files: Vec<(&'a Path, Format)>,
}

impl ReportArgs {
    pub fn check(&self) -> Result<Reports<'_>> {
        let files = self.outputs.iter().map(|path| Ok((path.as_path(), self.format_of(path)?)));
        let stdout = if self.outputs.is_empty() { self.format.unwrap_or(Format::Text) } else { Format::Text };
        Ok(Reports { view: self.by, stdout, files: files.collect::<Result<_>>()? })
    }

    fn format_of(&self, path: &Path) -> Result<Format> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        Ok(match (self.format, extension.to_str()) {
            (Some(format), _) => format,
            (None, Some("txt")) => Format::Text,
            (None, Some("json")) => Format::Json,
            (None, Some("csv")) => Format::Csv,
            (None, Some("xml")) => Format::Junit,
            (None, Some("html" | "htm")) => Format::Html,
            _ => bail!(
                "the name {} implies no format; end it in .html, .json, .csv, .xml or .txt, or add --format",
                path.display()
            ),
        })
    }
}

impl Reports<'_> {
    /// `in_detail` is for a status of one machine.
    pub fn write(&self, status: &Status, in_detail: bool) -> Result<()> {
        let is_by_control = self.view == View::Control;
        // Controls are learnt from the machines, so with none the view has only its remarks on the assignments.
        if is_by_control && status.controls.is_empty() && !status.machines.is_empty() {
            bail!(
                "no rule is known to have `controls`; without --by you see the machines: {}",
                status.totals
            );
        }
        let styled = match self.view {
            View::Control => by_control::text(status),
            View::Machine if in_detail => text::machines(status),
            View::Machine => text::summary(status),
        };
        let render = |format, out: &mut dyn Write| -> Result<()> {
            let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
            match format {
                Format::Text => write!(out, "{}", anstream::adapter::strip_str(&styled))?,
                Format::Json => serde_json::to_writer_pretty(&mut out, status).map(|()| writeln!(out))??,
                Format::Csv if is_by_control => by_control::csv(status, &mut out)?,
                Format::Junit if is_by_control => by_control::junit(status, &mut out)?,
                Format::Csv => export::csv(status, &mut out)?,
                Format::Junit => export::junit(status, &mut out)?,
                Format::Html => dashboard::html(status, &mut out)?,
            }
            Ok(out.flush()?)
        };
        match self.stdout {
            Format::Text => output::styled(&styled)?,
            format => render(format, &mut Stdout)?,
        }
        for (path, format) in &self.files {
            let write = || {
                fs::create_dir_all(path.parent().unwrap_or(path))?;
                render(*format, &mut File::create(path)?)
            };
            write().with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

/// Lets a large report leave in pieces.
struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        output::data(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
