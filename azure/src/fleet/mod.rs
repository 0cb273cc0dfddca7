//! The state of the fleet, and who may join it.

mod gate;
mod notice;
mod query;
mod servicenow;
pub mod status;

use std::time::Duration;

pub use gate::{LookupError, admit};
pub use notice::{Notice, NoticeError};

/// How long a throttling service asks to be left alone; at least a second.
fn retry_after(response: &reqwest::Response) -> Duration {
    let seconds = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
    Duration::from_secs(seconds.unwrap_or(1).max(1))
}
