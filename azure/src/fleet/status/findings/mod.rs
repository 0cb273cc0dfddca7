//! From a report's rows to what is known of each rule. Equal texts are held once, so memory follows the number of
//! findings and not the size of the reports.

mod format1;

use std::collections::HashSet;
use std::sync::Arc;

use dscc_model::Status;
use dscc_model::text::{join, shorten};
use dscc_package::Package;

use super::Finding;
use super::wire::{Reason, Resource, compliance};

/// The `resourceId` under which the agent reports a package that it could not download or open.
const INVALID_PACKAGE: &str = "Invalid assignment package";
const LONGEST_PHRASE: usize = 2000;
/// A million reasons that are all unlike would make the table of texts large and slow, so it starts afresh at this
/// size. The common texts soon return.
const MOST_SHARED: usize = 50_000;

/// What one report shows.
#[derive(Default)]
pub struct Evidence {
    pub is_of_other_package: bool,
    /// What the agent said, if it could not use the package.
    pub rejection: Option<String>,
    pub findings: Vec<Finding>,
}

/// What a package's reports are read with, worked out once for the fleet.
pub struct Layout<'a> {
    package: &'a Package,
    last_row_id: Option<String>,
}

impl<'a> Layout<'a> {
    pub fn of(package: &'a Package) -> Self {
        Self { package, last_row_id: package.verify_id() }
    }
}

pub struct Reader {
    texts: HashSet<Arc<str>>,
    keeps_passes: bool,
}

impl Reader {
    pub fn new(keeps_passes: bool) -> Self {
        Self { texts: HashSet::new(), keeps_passes }
    }

    pub fn read(&mut self, layout: &Layout, rows: &[Resource]) -> Evidence {
        if let Some(row) = rows.iter().find(|row| row.id().starts_with(INVALID_PACKAGE)) {
            let said = join(row.reasons().iter().filter_map(|reason| reason.phrase.as_deref()), " ");
            return Evidence {
                rejection: Some(shorten(&said, LONGEST_PHRASE).into_owned()),
                ..Evidence::default()
            };
        }
        let mut evidence = format1::read(self, layout.package, layout.last_row_id.as_deref(), rows);
        evidence.findings.shrink_to_fit();
        evidence
    }

    pub fn text(&mut self, text: &str) -> Arc<str> {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            if self.texts.len() == MOST_SHARED {
                self.texts.clear();
            }
            let shared = Arc::<str>::from(text);
            self.texts.insert(shared.clone());
            shared
        })
    }

    fn finding(&mut self, id: &str, status: Status, code: Option<&str>, phrase: Option<&str>) -> Finding {
        Finding {
            id: self.text(id),
            status,
            code: self.text(code.unwrap_or_default()),
            phrase: self.text(&shorten(phrase.unwrap_or("no reason given"), LONGEST_PHRASE)),
        }
    }

    /// Adds a row that stands for the one rule `id`.
    fn add_row(&mut self, id: &str, row: &Resource, findings: &mut Vec<Finding>) {
        let says = |status| row.reasons().iter().any(|reason| status_of(reason) == Some(status));
        let status = match compliance(&row.compliance_status) {
            Some(true) if says(Status::Waived) => Status::Waived,
            Some(true) => Status::Compliant,
            Some(false) if !says(Status::Unknown) => Status::Drifted,
            _ => Status::Unknown,
        };
        for Reason { code, phrase } in row.reasons() {
            findings.push(self.finding(id, status, code.as_deref(), phrase.as_deref()));
        }
    }
}

/// The status that ends a code such as `File:File:unknown`.
fn status_of(reason: &Reason) -> Option<Status> {
    let word = reason.code.as_ref()?.rsplit(':').next()?;
    Status::ALL.into_iter().find(|status| status.word() == word)
}
