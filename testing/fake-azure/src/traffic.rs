//! What every request passes through: recording, latency, refusals and injected faults.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::blob::{self, Storage};
use crate::http::{Request, Response};
use crate::state::State;
use crate::{FakeAzure, arm, login};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Login,
    Arm,
    Blob,
}

/// One request, and the reply if the client got one.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub service: Service,
    pub method: String,
    /// The decoded path.
    pub path: String,
    pub url: String,
    /// 0 when there was no reply.
    pub status: u16,
    pub request: Request,
    pub response: Option<Response>,
    /// Whether a fault met this request.
    pub injected: bool,
}

impl Exchange {
    /// Whether the request asks for a change. Queries are sent by POST, but change nothing.
    pub fn is_write(&self) -> bool {
        is_write(self.service, &self.request)
    }
}

fn is_write(service: Service, request: &Request) -> bool {
    let path = request.raw_path().to_lowercase();
    let is_query = ["/resources", "/queryresults", "/listdeployments"].iter().any(|end| path.ends_with(end));
    service != Service::Login && !matches!(request.method.as_str(), "GET" | "HEAD") && !is_query
}

/// Which requests a fault meets. Numbers start at 1 and count requests to all three services.
#[derive(Clone, Debug)]
pub enum When {
    Nth(usize),
    From(usize),
    Every(usize),
    /// The next `times` requests with this method (or `"*"`) whose path contains `path`, in any case.
    Matching {
        method: &'static str,
        path: &'static str,
        times: usize,
    },
}

#[derive(Clone, Debug)]
pub enum Fault {
    /// Answers with this error status, and does nothing.
    Status(u16),
    /// Answers 429 with this many seconds in `Retry-After`.
    Throttle(u32),
    /// Hangs up, and does nothing.
    Disconnect,
    /// Does what was asked, then hangs up.
    LoseReply,
    /// Does nothing, and holds the connection until the faults are cleared.
    Hang,
    /// Does what was asked, then holds the connection.
    HangAfter,
    Reply(Response),
}

#[derive(Default)]
struct Traffic {
    count: usize,
    exchanges: Vec<(usize, Exchange)>,
    faults: Vec<(When, Fault)>,
    forbidden: Vec<(String, String)>,
    hanging: usize,
    /// Raised to release whatever hangs.
    generation: usize,
    in_flight: usize,
    most_in_flight: usize,
    replies: HashMap<(String, Vec<u8>), Response>,
}

impl Traffic {
    fn fault_for(&mut self, request: &Request) -> Option<Fault> {
        let count = self.count;
        self.faults.iter_mut().find_map(|(when, fault)| {
            let meets = match when {
                When::Nth(n) => count == *n,
                When::From(n) => count >= *n,
                When::Every(n) => count.is_multiple_of(*n),
                When::Matching { method, path, times } => {
                    let meets = *times > 0 && matches(request, method, path);
                    *times -= usize::from(meets);
                    meets
                }
            };
            meets.then(|| fault.clone())
        })
    }
}

fn matches(request: &Request, method: &str, path: &str) -> bool {
    (method == "*" || method == request.method)
        && request.path().to_lowercase().contains(&path.to_lowercase())
}

pub struct Cloud {
    pub storage: Option<Storage>,
    state: Mutex<State>,
    traffic: Mutex<Traffic>,
    changed: Condvar,
}

impl Cloud {
    pub fn new(storage: Option<Storage>) -> Self {
        Self { storage, state: Mutex::new(State::new()), traffic: Mutex::default(), changed: Condvar::new() }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.traffic.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn answer(&self, service: Service, request: &Request) -> Option<Response> {
        let settings = self.state().settings.clone();
        let (number, fault, generation) = {
            let mut traffic = self.traffic();
            traffic.count += 1;
            traffic.in_flight += 1;
            traffic.most_in_flight = traffic.most_in_flight.max(traffic.in_flight);
            (traffic.count, traffic.fault_for(request), traffic.generation)
        };
        std::thread::sleep(settings.latency);
        let response = match &fault {
            None if settings.replay_reads && service == Service::Arm && !is_write(service, request) => {
                Some(self.replay(request))
            }
            None => Some(self.perform(service, request)),
            Some(Fault::Status(status)) => {
                Some(error(service, *status, "InjectedFault", "The test failed this."))
            }
            Some(Fault::Throttle(seconds)) => Some(throttled(service, *seconds)),
            Some(Fault::Reply(response)) => Some(response.clone()),
            Some(Fault::Disconnect | Fault::Hang) => None,
            Some(Fault::LoseReply | Fault::HangAfter) => {
                self.perform(service, request);
                None
            }
        };
        let mut traffic = self.traffic();
        traffic.in_flight -= 1;
        if !settings.replay_reads {
            let exchange = Exchange {
                service,
                method: request.method.clone(),
                path: request.path(),
                url: request.origin() + &request.target,
                status: response.as_ref().map_or(0, |response| response.status),
                request: request.clone(),
                response: response.clone(),
                injected: fault.is_some(),
            };
            traffic.exchanges.push((number, exchange));
        }
        if matches!(fault, Some(Fault::Hang | Fault::HangAfter)) && traffic.generation == generation {
            traffic.hanging += 1;
            self.changed.notify_all();
            drop(self.changed.wait_while(traffic, |traffic| traffic.generation == generation));
        }
        response
    }

    fn replay(&self, request: &Request) -> Response {
        let key = (request.target.clone(), request.body.clone());
        let known = self.traffic().replies.get(&key).cloned();
        known.unwrap_or_else(|| {
            let response = self.perform(Service::Arm, request);
            self.traffic().replies.insert(key, response.clone());
            response
        })
    }

    fn perform(&self, service: Service, request: &Request) -> Response {
        let forbidden = self.traffic().forbidden.iter().any(|(method, path)| matches(request, method, path));
        match (service, &self.storage) {
            (Service::Login, _) => login::answer(request),
            (Service::Arm, _) if forbidden => arm::forbidden(request),
            (Service::Arm, _) => arm::answer(&mut self.state(), request),
            (Service::Blob, _) if forbidden => blob::error(
                403,
                "AuthorizationPermissionMismatch",
                "This request is not authorized to perform this operation using this permission.",
            ),
            (Service::Blob, Some(storage)) => storage.forward(request),
            (Service::Blob, None) => blob::error(400, "NoStorage", "This fake was started without storage."),
        }
    }
}

fn error(service: Service, status: u16, code: &str, message: &str) -> Response {
    match service {
        Service::Blob => blob::error(status, code, message),
        Service::Arm | Service::Login => Response::error(status, code, message),
    }
}

fn throttled(service: Service, seconds: u32) -> Response {
    error(service, 429, "TooManyRequests", "The request is being throttled.")
        .with_header("retry-after", &seconds.to_string())
}

impl FakeAzure {
    /// Adds a fault. Of several that meet a request, the first added wins.
    pub fn inject(&self, when: When, fault: Fault) {
        self.cloud.traffic().faults.push((when, fault));
    }

    /// Answers 403 to requests with this method (or `"*"`) whose path contains `path`, in any case.
    pub fn forbid(&self, method: &str, path: &str) {
        self.cloud.traffic().forbidden.push((method.into(), path.into()));
    }

    /// Ends every fault and refusal, and hangs up on the requests that hang.
    pub fn clear_faults(&self) {
        let mut traffic = self.cloud.traffic();
        traffic.faults.clear();
        traffic.forbidden.clear();
        traffic.hanging = 0;
        traffic.generation += 1;
        self.cloud.changed.notify_all();
    }

    /// Waits until a request hangs, or `patience` runs out, and says whether one does.
    pub fn wait_for_hang(&self, patience: Duration) -> bool {
        let waited =
            self.cloud.changed.wait_timeout_while(self.cloud.traffic(), patience, |t| t.hanging == 0);
        waited.unwrap_or_else(PoisonError::into_inner).0.hanging > 0
    }

    /// Every request so far, in the order of arrival.
    pub fn exchanges(&self) -> Vec<Exchange> {
        let mut exchanges = self.cloud.traffic().exchanges.clone();
        exchanges.sort_by_key(|(number, _)| *number);
        exchanges.into_iter().map(|(_, exchange)| exchange).collect()
    }

    pub fn writes(&self) -> Vec<Exchange> {
        self.exchanges().into_iter().filter(Exchange::is_write).collect()
    }

    /// The most requests that were being answered at one time. It takes some latency to see them overlap.
    pub fn most_in_flight(&self) -> usize {
        self.cloud.traffic().most_in_flight
    }

    /// Forgets the requests so far, and numbers the next one 1.
    pub fn clear_exchanges(&self) {
        let mut traffic = self.cloud.traffic();
        traffic.exchanges.clear();
        traffic.count = 0;
        traffic.most_in_flight = 0;
    }
}
