//! How many requests are in flight, and which failures are tried again.
//!
//! The SDK's own policy cannot tell a throttled service, which deserves minutes, from a missing network,
//! which should be reported at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use azure_core::error::ErrorKind;
use azure_core::http::headers::{Headers, RETRY_AFTER, RETRY_AFTER_MS, X_MS_RETRY_AFTER_MS};
use azure_core::http::policies::{Policy, PolicyResult, get_retry_after};
use azure_core::http::{
    AsyncRawResponse, ClientOptions, Context, RawResponse, Request, RetryOptions, StatusCode, Transport,
};
use azure_core::time::OffsetDateTime;
use tokio::sync::Semaphore;

/// Requests in flight to one service.
const CONCURRENCY: usize = 24;
/// Further tries after a server error or a broken connection.
const FAULT_RETRIES: u32 = 4;
/// The longest that one request waits, in all, for throttling to end.
const THROTTLE_PATIENCE: Duration = Duration::from_secs(600);

/// Options for the client of one service. Each service has its own limit, since a request that holds a
/// place may itself be waiting for a token.
pub(super) fn client_options(http: &reqwest::Client) -> ClientOptions {
    let policy = Retry { places: Semaphore::new(CONCURRENCY), answered: AtomicBool::new(false) };
    ClientOptions {
        per_call_policies: vec![Arc::new(policy)],
        retry: RetryOptions::none(),
        transport: Some(Transport::new(Arc::new(http.clone()))),
        ..ClientOptions::default()
    }
}

/// The pause that a reply asks for.
pub(super) fn retry_after(headers: &Headers) -> Option<Duration> {
    let names = [X_MS_RETRY_AFTER_MS, RETRY_AFTER_MS, RETRY_AFTER];
    get_retry_after(headers, OffsetDateTime::now_utc, &names)?.try_into().ok()
}

/// The pause before try number `tries + 1`: it doubles from 0.2 s to about 13 s.
pub(super) fn backoff(tries: u32) -> Duration {
    Duration::from_millis(200 << tries.min(6))
}

#[derive(Debug)]
struct Retry {
    places: Semaphore,
    /// Whether the service has ever answered. Until it has, a failure to connect is not a passing fault.
    answered: AtomicBool,
}

enum Outcome {
    Final,
    Fault,
    Throttled,
}

impl Retry {
    fn judge(&self, result: &azure_core::Result<RawResponse>) -> Outcome {
        match result {
            Ok(response) => {
                self.answered.store(true, Ordering::Relaxed);
                match response.status() {
                    StatusCode::TooManyRequests => Outcome::Throttled,
                    StatusCode::RequestTimeout
                    | StatusCode::InternalServerError
                    | StatusCode::BadGateway
                    | StatusCode::ServiceUnavailable
                    | StatusCode::GatewayTimeout => Outcome::Fault,
                    _ => Outcome::Final,
                }
            }
            Err(error) => match error.kind() {
                ErrorKind::Io => Outcome::Fault,
                ErrorKind::Connection if self.answered.load(Ordering::Relaxed) => Outcome::Fault,
                _ => Outcome::Final,
            },
        }
    }
}

#[async_trait::async_trait]
impl Policy for Retry {
    async fn send(&self, context: &Context, request: &mut Request, next: &[Arc<dyn Policy>]) -> PolicyResult {
        // The place is held through pauses, so throttling slows every request and not only this one.
        let _place = self.places.acquire().await.expect("the semaphore is never closed");
        let (mut faults, mut throttles, mut waited) = (0, 0, Duration::ZERO);
        loop {
            // Reading the body here lets a connection that breaks part-way be tried again too.
            let result = match next[0].send(context, request, &next[1..]).await {
                Ok(response) => response.try_into_raw_response().await,
                Err(error) => Err(error),
            };
            let tries = match self.judge(&result) {
                Outcome::Throttled => Some(&mut throttles),
                Outcome::Fault if faults < FAULT_RETRIES => Some(&mut faults),
                Outcome::Fault | Outcome::Final => None,
            };
            let asked = result.as_ref().ok().and_then(|response| retry_after(response.headers()));
            let pause = tries.map(|tries| {
                *tries += 1;
                asked.unwrap_or_default().max(backoff(*tries - 1))
            });
            let Some(pause) = pause.filter(|pause| waited.saturating_add(*pause) <= THROTTLE_PATIENCE) else {
                let (status, headers, body) = result?.deconstruct();
                return Ok(AsyncRawResponse::from_bytes(status, headers, body));
            };
            waited += pause;
            tokio::time::sleep(pause).await;
            request.body_mut().reset().await?;
        }
    }
}
