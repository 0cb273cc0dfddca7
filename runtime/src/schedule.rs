//! Which changes must wait for a maintenance window, and until when.
//!
//! The clock is read once in a run. So a run that starts inside a window finishes its work, and no file is changed
//! without the restart that belongs to it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use dscc_model::window::{Spread, Window};
use dscc_model::{Configuration, Reason, Resource, ResourceReport, Status, text};

use crate::{Host, Opening, Verdict};

/// How much later than planned a run may come. A machine's reports to Azure have been seen 72 minutes apart.
const LATENESS: Duration = Duration::from_secs(3600);

/// How a run treats windows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Timing {
    /// Somebody has started it, and may use the whole of a window.
    #[default]
    Attended,
    /// Runs come this often on a whole fleet, so the machine waits for its turn within a window.
    Every(Duration),
    IgnoreWindows,
}

pub(crate) struct Schedule<'a> {
    configuration: &'a Configuration,
    timing: Timing,
    now: OnceCell<u64>,
    /// By the window's text.
    openings: RefCell<HashMap<String, Opening>>,
    /// What this apply has left for later, by the id of the resource.
    waits: HashMap<&'a str, Wait<'a>>,
}

struct Wait<'a> {
    until: String,
    /// The resource whose window it is, if not its own.
    behind: Option<&'a str>,
}

impl<'a> Schedule<'a> {
    pub fn new(configuration: &'a Configuration, timing: Timing) -> Self {
        Self {
            configuration,
            timing,
            now: OnceCell::new(),
            openings: RefCell::default(),
            waits: HashMap::new(),
        }
    }

    /// A window that cannot be worked out makes its resource unknown, so that it shows before there is drift.
    pub fn check(&self, host: &impl Host, position: usize, verdict: &mut Verdict) {
        if verdict.status > Status::Waived
            && let Err(why) = self.opening(host, position)
        {
            let kind = self.configuration.resources[position].kind.name();
            let phrase = format!("cannot work out its window: {why}");
            verdict.reasons.insert(0, Reason::new(kind, Status::Unknown.word(), phrase));
            (verdict.status, verdict.is_fixable) = (verdict.status.max(Status::Unknown), false);
        }
    }

    pub fn is_open(&self, host: &impl Host, position: usize) -> bool {
        self.opening(host, position) == Ok(None)
    }

    /// Whether a resource must wait, for its own window or for something that it refers to.
    pub fn holds(&mut self, host: &impl Host, position: usize, verdict: &mut Verdict) -> bool {
        let resource = &self.configuration.resources[position];
        self.waits.remove(&*resource.id);
        let wait = match self.opening(host, position) {
            Ok(Some(until)) if verdict.is_fixable => Some(Wait { until, behind: None }),
            _ if verdict.is_fixable || verdict.status == Status::Drifted => self.wait_behind(resource),
            _ => None,
        };
        let Some(wait) = wait else { return false };
        self.waits.insert(&resource.id, wait);
        if verdict.status == Status::Drifted {
            verdict.status = Status::Waiting;
        }
        true
    }

    /// The same for a resource that needs a Set, without noting it.
    pub fn would_hold(&self, host: &impl Host, position: usize) -> bool {
        !self.is_open(host, position) || self.wait_behind(&self.configuration.resources[position]).is_some()
    }

    fn wait_behind(&self, resource: &'a Resource) -> Option<Wait<'a>> {
        let (id, wait) = resource.references().find_map(|id| Some((id, self.waits.get(id)?)))?;
        Some(Wait { until: wait.until.clone(), behind: wait.behind.or(Some(id)) })
    }

    /// What has left the source has no window of its own. It waits while all windows are closed, and says when the
    /// first resource's opens. Waiting for all to be open would never end if two of them do not overlap.
    /// If the configuration itself has a window, the host holds each undoing to that instead.
    pub fn undoing_opens(&self, host: &impl Host) -> Opening {
        if self.timing == Timing::IgnoreWindows || host.window_for_undoing() != Ok(None) {
            return Ok(None);
        }
        let resources = self.configuration.resources.iter().enumerate();
        let mut first = Ok(None);
        for (position, _) in resources.filter(|(_, resource)| resource.has_window()) {
            // A late window that turns out null or "always" says nothing of the others' hours.
            let is_window = |text: &str| Window::parse(text) != Ok(None);
            match self.opening(host, position) {
                Ok(None) if host.window(position)?.as_deref().is_some_and(is_window) => return Ok(None),
                closed if first == Ok(None) => first = closed,
                _ => {}
            }
        }
        first
    }

    /// Has the report on what has left the source say that it waits.
    pub fn tell_wait_to_undo(&self, host: &impl Host, report: &mut ResourceReport) {
        if report.status == Status::Drifted
            && let Ok(Some(until)) = self.undoing_opens(host)
        {
            let phrase = format!("it waits for a window, until {until} at the latest");
            report.status = Status::Waiting;
            report.reasons.insert(0, Reason::new(&report.kind, Status::Waiting.word(), phrase));
        }
    }

    /// Has an apply's report say what waits.
    pub fn tell_waits(&mut self, host: &impl Host, reports: &mut [ResourceReport]) {
        for (position, report) in reports.iter_mut().enumerate().filter(|(_, it)| !it.status.passes()) {
            let phrase = match (self.waits.remove(&*report.id), self.opening(host, position)) {
                (Some(Wait { until, behind: Some(id) }), _) => {
                    format!("it waits until {until}, for the window of {id}")
                }
                (Some(Wait { until, .. }), _) => own_wait(&until),
                (None, Ok(Some(until))) if host.deferred_work_of(position).is_some() => own_wait(&until),
                (None, _) => continue,
            };
            if report.status == Status::Drifted {
                report.status = Status::Waiting;
            }
            report.reasons.insert(0, Reason::new(&report.kind, Status::Waiting.word(), phrase));
        }
    }

    /// Has an audit's report say when drift can be corrected. It stays drift, since no apply may be coming.
    pub fn tell_openings(&self, host: &impl Host, reports: &mut [ResourceReport]) {
        if self.configuration.metaconfig.audit_only {
            return;
        }
        for (position, report) in
            reports.iter_mut().enumerate().filter(|(_, it)| it.status == Status::Drifted)
        {
            if let Ok(Some(until)) = self.opening(host, position) {
                let phrase = format!("a correction waits until {until}, for its window");
                report.reasons.push(Reason::new(&report.kind, "window", phrase));
            }
        }
    }

    fn opening(&self, host: &impl Host, position: usize) -> Opening {
        if self.timing == Timing::IgnoreWindows || !self.configuration.resources[position].has_window() {
            return Ok(None);
        }
        let Some(window) = host.window(position)? else { return Ok(None) };
        self.opening_of(host, &window)
    }

    pub fn opening_of(&self, host: &impl Host, window: &str) -> Opening {
        if self.timing == Timing::IgnoreWindows {
            return Ok(None);
        }
        self.openings
            .borrow_mut()
            .entry(window.into())
            .or_insert_with_key(|window| self.work_out(host, window))
            .clone()
    }

    fn work_out(&self, host: &impl Host, window: &str) -> Opening {
        let Some(window) = Window::parse(window)? else { return Ok(None) };
        let (clock, now) = (host.clock(window.zone)?, *self.now.get_or_init(|| host.now()));
        let spread = match self.timing {
            Timing::Every(interval) => Spread { turn: turn(&host.identity()), reserve: interval + LATENESS },
            Timing::Attended | Timing::IgnoreWindows => Spread::default(),
        };
        match window.next_open(now, &clock, spread) {
            Some(moment) if moment == now => Ok(None),
            later => match later.and_then(|moment| window.show(moment, &clock)) {
                Some(until) => Ok(Some(until)),
                None => Err("the machine's clock is out of range".into()),
            },
        }
    }
}

pub(crate) fn own_wait(until: &str) -> String {
    format!("it waits until {until}, for its window")
}

/// The same for all of a machine's windows, so that its resources open together.
fn turn(identity: &str) -> u16 {
    u16::from_str_radix(&text::sha256(identity.as_bytes())[..4], 16).unwrap_or_default()
}
