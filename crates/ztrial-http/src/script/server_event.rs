//! Frames server-sent events.

use std::fmt;
use std::time::Duration;

/// One server-sent event. It displays as its frame, which a test can also split by hand.
///
/// ```
/// let event = ztrial_http::ServerEvent::new("two\nlines").name("delta");
/// assert_eq!(event.to_string(), "event: delta\ndata: two\ndata: lines\n\n");
/// ```
#[must_use]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerEvent {
    data: String,
    name: Option<String>,
    id: Option<String>,
    retry: Option<Duration>,
}

impl ServerEvent {
    /// An event with this data. A client reads every line break in it as a line feed.
    pub fn new(data: impl Into<String>) -> Self {
        Self { data: data.into(), name: None, id: None, retry: None }
    }

    /// The event's type. The format cannot hold a line break here, so one becomes a space.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The event's ID. A line break becomes a space.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// How long the client should wait before it connects again.
    pub fn retry(self, wait: Duration) -> Self {
        Self { retry: Some(wait), ..self }
    }
}

impl fmt::Display for ServerEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (field, value) in [("event", &self.name), ("id", &self.id)] {
            if let Some(value) = value {
                writeln!(f, "{field}: {}", value.replace(['\r', '\n'], " "))?;
            }
        }
        if let Some(wait) = self.retry {
            writeln!(f, "retry: {}", wait.as_millis())?;
        }
        for line in self.data.replace("\r\n", "\n").split(['\r', '\n']) {
            writeln!(f, "data: {line}")?;
        }
        writeln!(f)
    }
}

impl From<&str> for ServerEvent {
    fn from(data: &str) -> Self {
        Self::new(data)
    }
}

impl From<String> for ServerEvent {
    fn from(data: String) -> Self {
        Self::new(data)
    }
}
