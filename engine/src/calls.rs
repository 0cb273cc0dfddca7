//! Maps the agent's Test, Set and Get onto the run loop.

use std::collections::HashMap;
use std::path::Path;

use dscc_model::{Parameter, Reason, Report, Value, text};
use dscc_package::{Contents, Role, UNBOUND};
use dscc_runtime::{Options, Session, Store};

use crate::memory::Memory;
use crate::protocol::{Reply, Request, Verb};

const MOST_NAMED: usize = 50;

pub struct Calls<'a> {
    contents: &'a Contents,
    session: Session<'a>,
    store: Store,
    record_name: String,
    saved: Memory,
    /// Where in the document the last call was, and its verb.
    last: Option<(usize, Verb)>,
    /// What each Test said since the last Set, by position. Get explains that verdict instead of testing again.
    verdicts: HashMap<usize, Reply>,
}

impl<'a> Calls<'a> {
    pub fn new(contents: &'a Contents, module: &Path) -> Result<Self, String> {
        let store = Store::from_environment().map_err(|cause| cause.to_string())?;
        let record_name = Memory::record_name(module);
        let saved: Memory = store.load(&record_name).map_err(|cause| cause.to_string())?;
        let bound = |parameter: &Parameter| {
            let text = saved.parameters.get(&parameter.name).map_or(UNBOUND, String::as_str);
            (parameter.name.clone(), parse(parameter, text))
        };
        let parameters = contents.configuration.parameters.iter().map(bound).collect();
        let options = Options { store: store.clone(), parameters, wants_diffs: false, powershell: None };
        let mut session = Session::new(&contents.configuration, options);
        session.setbacks = saved.setbacks.clone();
        Ok(Self { contents, session, store, record_name, saved, last: None, verdicts: HashMap::new() })
    }

    pub fn answer(&mut self, request: &Request) -> Result<Reply, String> {
        let role = self.contents.role(request.key);
        let role = role.ok_or_else(|| format!("the package has no instance `{}`", request.key))?;
        let position = self.enter(role, request.verb);
        if let Some(verdict) = self.verdicts.remove(&position).filter(|_| request.verb == Verb::Get) {
            return Ok(verdict);
        }
        let mut parameters = None;
        let mut reply = match (role, request.verb) {
            (Role::Parameter(index), _) => {
                let parameter = &self.contents.configuration.parameters[index];
                let text = request.value.as_deref().unwrap_or(UNBOUND);
                parameters.insert(self.saved.parameters.clone()).insert(parameter.name.clone(), text.into());
                self.bind(parameter, text)
            }
            (Role::Resource(index), Verb::Set) => self.session.set(index).map_or_else(unknown, Reply::from),
            (Role::Resource(index), Verb::Test) => self.session.test_afresh(index).into(),
            (Role::Resource(index), Verb::Get) => self.session.test(index).into(),
            (Role::Verify, Verb::Set) => self.session.settle().map_or_else(unknown, summary),
            (Role::Verify | Role::Parameters | Role::Row(_), _) => summary(self.session.audit()),
        };
        self.save(parameters)?;
        match (role, request.verb) {
            (Role::Resource(_) | Role::Verify, Verb::Test) | (Role::Verify, Verb::Set) => {
                self.verdicts.insert(position, reply.clone());
            }
            // A throw here would hide the other resources; the last instance names whatever is still wrong.
            (_, Verb::Set) => reply.passes = true,
            _ => {}
        }
        Ok(reply)
    }

    /// Drops what is stale at the start of a pass or a Set, and gives the instance's position.
    fn enter(&mut self, role: Role, verb: Verb) -> usize {
        let parameter_count = self.contents.configuration.parameters.len();
        let position = match role {
            Role::Parameter(index) => index,
            Role::Resource(index) => parameter_count + index,
            Role::Verify | Role::Parameters | Role::Row(_) => usize::MAX,
        };
        let is_new_pass = self.last.replace((position, verb)).is_some_and(|last| (position, verb) <= last);
        if is_new_pass {
            self.session.refresh();
        }
        if verb == Verb::Set || (is_new_pass && verb == Verb::Test) {
            self.verdicts.clear();
        }
        position
    }

    fn bind(&mut self, parameter: &Parameter, text: &str) -> Reply {
        let (name, value) = (&parameter.name, parse(parameter, text));
        if self.saved.parameters.get(name).is_none_or(|saved| saved != text) {
            self.session.refresh();
            self.verdicts.clear();
        }
        let reason = match &value {
            Ok(value) => {
                Reason::new("Parameter", "value", format!("the policy parameter `{name}` is {value}"))
            }
            Err(why) => Reason::new(
                "Parameter",
                "unknown",
                format!("the policy parameter `{name}` has no value: {why}"),
            ),
        };
        let passes = value.is_ok();
        self.session.bind(name, value);
        Reply { passes, reasons: vec![reason] }
    }

    fn save(&mut self, parameters: Option<std::collections::BTreeMap<String, String>>) -> Result<(), String> {
        let parameters = parameters.filter(|parameters| *parameters != self.saved.parameters);
        if parameters.is_some() || self.session.setbacks != self.saved.setbacks {
            let parameters = parameters.unwrap_or_else(|| self.saved.parameters.clone());
            let memory = Memory { parameters, setbacks: self.session.setbacks.clone() };
            self.store.save(&self.record_name, &memory).map_err(|cause| cause.to_string())?;
            self.saved = memory;
        }
        Ok(())
    }
}

fn parse(parameter: &Parameter, text: &str) -> Result<Value, String> {
    if text == UNBOUND {
        return Err("Azure did not bind one".into());
    }
    parameter.ty.parse(text).map_err(|mismatch| mismatch.to_string())
}

fn unknown(cause: dscc_runtime::Error) -> Reply {
    Reply::unknown(&cause.to_string())
}

fn summary(report: Report) -> Reply {
    let wanting = || report.resources.iter().filter(|resource| !resource.status.passes());
    let named = wanting().take(MOST_NAMED).map(|resource| {
        let (status, why) =
            (resource.status.word(), text::join(resource.reasons.iter().take(3).map(|it| &it.phrase), "; "));
        Reason::new("Verify", status, format!("{} ({status}): {why}.", resource.id))
    });
    let mut reasons: Vec<_> = named.collect();
    match wanting().count() {
        0 => {
            let all = text::count(report.resources.len(), "resource");
            reasons.push(Reason::new("Verify", "all", format!("{all} passed a second test")));
        }
        count if count > MOST_NAMED => {
            reasons.push(Reason::new("Verify", "more", format!("And {} more.", count - MOST_NAMED)))
        }
        _ => {}
    }
    Reply { passes: report.compliant, reasons }
}
