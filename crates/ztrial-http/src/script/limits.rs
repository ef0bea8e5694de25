//! The limits of a fake, and the errors that say how to change them.

use std::fmt;
use std::time::Duration;

use ztrial_schema::Deadline;

use crate::{Error, ErrorCode};

const DEFAULT_LIFETIME: Duration = Duration::from_secs(5);

/// The limits that a script has set itself. An inner `None` lifts one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Chosen {
    pub(crate) has_no_defaults: bool,
    pub(crate) lifetime: Option<Option<Duration>>,
    pub(crate) request_timeout: Option<Option<Duration>>,
    pub(crate) delay: Option<Option<Duration>>,
    pub(crate) calls: Option<Option<usize>>,
    pub(crate) body_bytes: Option<usize>,
    pub(crate) response_bytes: Option<usize>,
    pub(crate) concurrent: Option<usize>,
}

/// The limits that hold: the chosen ones, and defaults for the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) lifetime: Option<Duration>,
    pub(crate) request_timeout: Option<Duration>,
    delay: Option<Duration>,
    pub(crate) calls: Option<usize>,
    pub(crate) body_bytes: usize,
    pub(crate) response_bytes: usize,
    pub(crate) concurrent: usize,
    pub(crate) ceilings: &'static Ceilings,
    chosen: Chosen,
}

/// The limits that no setting passes.
#[derive(Debug)]
pub(crate) struct Ceilings {
    pub(crate) routes: usize,
    /// In one route.
    pub(crate) replies: usize,
    pub(crate) chunks: usize,
    /// Of one body, and of all replies together.
    pub(crate) bytes: usize,
    concurrent: usize,
    pub(crate) path_bytes: usize,
    pub(crate) reply_headers: usize,
    pub(crate) header_value_bytes: usize,
    pub(crate) request_headers: usize,
    pub(crate) request_header_bytes: usize,
    /// What follows the message about one of these.
    pub(crate) hint: &'static str,
}

impl Ceilings {
    const TIGHT: Self = Self {
        routes: 128,
        replies: 128,
        chunks: 1024,
        bytes: 16 << 20,
        concurrent: 128,
        path_bytes: 2048,
        reply_headers: 64,
        header_value_bytes: 8192,
        request_headers: 64,
        request_header_bytes: 16 << 10,
        hint: "; `Script::without_default_limits` (\"defaultLimits\": false in a file) allows more",
    };

    pub(crate) const ROOMY: Self = Self {
        routes: 10_000,
        replies: 10_000,
        chunks: 100_000,
        bytes: 1 << 30,
        concurrent: 10_000,
        path_bytes: 65_000,
        reply_headers: 256,
        header_value_bytes: 64 << 10,
        // As many as hyper reads.
        request_headers: 100,
        request_header_bytes: 256 << 10,
        hint: "",
    };
}

/// A setting's two names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Setting {
    pub(crate) method: &'static str,
    pub(super) key: &'static str,
}

impl Setting {
    pub(super) const ORIGIN: Self = Self { method: "origin", key: "origin" };
    pub(super) const DELEGATE: Self = Self { method: "delegate", key: "network" };
    pub(super) const CORS: Self = Self { method: "cors_for", key: "cors" };
    pub(super) const RECORDED_FROM: Self = Self { method: "record", key: "recordedFrom" };
    const LIFETIME: Self = Self { method: "lifetime", key: "timeoutMs" };
    const REQUEST_TIMEOUT: Self = Self { method: "request_timeout", key: "requestTimeoutMs" };
    const DELAY: Self = Self { method: "max_delay", key: "maxDelayMs" };
    const CALLS: Self = Self { method: "max_calls", key: "maxCalls" };
    const BODY: Self = Self { method: "max_body_bytes", key: "maxBodyBytes" };
    const RESPONSE: Self = Self { method: "max_response_bytes", key: "maxResponseBytes" };
    const CONCURRENT: Self = Self { method: "max_concurrent", key: "maxConcurrent" };

    fn raise(self) -> String {
        format!("raise that with `Script::{}` (\"{}\" in a file)", self.method, self.key)
    }

    fn raise_or_lift(self) -> String {
        format!("{}, or lift it with `None` (null)", self.raise())
    }
}

impl Limits {
    /// `test` is the limit of the test that starts the fake.
    pub(crate) fn new(chosen: Chosen, test: Option<&Deadline>) -> Self {
        let default = match chosen.has_no_defaults {
            true => Self::roomy(chosen),
            false => Self::tight(chosen, test),
        };
        Self {
            lifetime: chosen.lifetime.unwrap_or(default.lifetime),
            request_timeout: chosen.request_timeout.unwrap_or(default.request_timeout),
            delay: chosen.delay.unwrap_or(default.delay),
            calls: chosen.calls.unwrap_or(default.calls),
            body_bytes: chosen.body_bytes.unwrap_or(default.body_bytes),
            response_bytes: chosen.response_bytes.unwrap_or(default.response_bytes),
            concurrent: chosen.concurrent.unwrap_or(default.concurrent),
            ..default
        }
    }

    fn tight(chosen: Chosen, test: Option<&Deadline>) -> Self {
        let has_longer = test.is_some_and(|deadline| deadline.limit() > DEFAULT_LIFETIME);
        let keeps_clocks = !has_longer && !Deadline::is_lifted();
        Self {
            lifetime: keeps_clocks.then_some(DEFAULT_LIFETIME),
            request_timeout: keeps_clocks.then_some(Duration::from_secs(1)),
            delay: Some(Duration::from_secs(600)),
            calls: Some(4096),
            body_bytes: 64 << 10,
            response_bytes: 1 << 20,
            concurrent: 32,
            ceilings: &Ceilings::TIGHT,
            chosen,
        }
    }

    fn roomy(chosen: Chosen) -> Self {
        let ceilings = &Ceilings::ROOMY;
        Self {
            lifetime: None,
            request_timeout: None,
            delay: None,
            calls: None,
            body_bytes: ceilings.bytes,
            response_bytes: ceilings.bytes,
            concurrent: ceilings.concurrent,
            ceilings,
            chosen,
        }
    }

    /// Whether an error with this code comes from a limit that the script has not set.
    pub(crate) fn is_default(&self, code: ErrorCode) -> bool {
        match code {
            ErrorCode::FixtureClosed => self.chosen.lifetime.is_none(),
            ErrorCode::RequestTimeout => self.chosen.request_timeout.is_none(),
            ErrorCode::CallRecordLimit => self.chosen.calls.is_none(),
            ErrorCode::RequestBodyLimit => self.chosen.body_bytes.is_none(),
            ErrorCode::ResponseBodyLimit => self.chosen.response_bytes.is_none(),
            ErrorCode::ConcurrencyLimit => self.chosen.concurrent.is_none(),
            ErrorCode::RequestHeaderLimit => true,
            _ => false,
        }
    }

    pub(super) fn validate(&self) -> Result<(), (Setting, String)> {
        for (setting, limit) in
            [(Setting::LIFETIME, self.lifetime), (Setting::REQUEST_TIMEOUT, self.request_timeout)]
        {
            if limit.is_some_and(|limit| limit.is_zero()) {
                return Err((setting, "it must be above zero; `None` (null) lifts it".into()));
            }
        }
        if self.calls == Some(0) {
            return Err((Setting::CALLS, "it must be above zero; `None` (null) lifts it".into()));
        }
        for (setting, limit, most) in [
            (Setting::BODY, self.body_bytes, self.ceilings.bytes),
            (Setting::RESPONSE, self.response_bytes, self.ceilings.bytes),
            (Setting::CONCURRENT, self.concurrent, self.ceilings.concurrent),
        ] {
            if !(1..=most).contains(&limit) {
                let hint = if limit > most { self.ceilings.hint } else { "" };
                return Err((setting, format!("it must be 1 to {most}, not {limit}{hint}")));
            }
        }
        Ok(())
    }

    pub(super) fn check_delay(&self, delay: Duration) -> Result<(), String> {
        match self.delay.filter(|most| delay > *most) {
            Some(most) => Err(format!(
                "a delay of {delay:?} is over {most:?}; {}",
                Setting::DELAY.raise_or_lift()
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn check_response_bytes(&self, bytes: usize) -> Result<(), String> {
        let most = self.response_bytes;
        if bytes > most {
            return Err(format!("the body is over {most} bytes; {}", Setting::RESPONSE.raise()));
        }
        Ok(())
    }

    pub(super) fn check_script_bytes(&self, bytes: usize) -> Result<(), String> {
        let Ceilings { bytes: most, hint, .. } = *self.ceilings;
        if bytes > most {
            return Err(format!("the bodies of all replies come to over {most} bytes{hint}"));
        }
        Ok(())
    }

    pub(super) fn check_routes(&self, routes: usize) -> Result<(), String> {
        let Ceilings { routes: most, hint, .. } = *self.ceilings;
        if routes > most {
            return Err(format!("a fake has at most {most} routes{hint}"));
        }
        Ok(())
    }

    pub(super) fn check_replies(&self, replies: usize) -> Result<(), String> {
        let Ceilings { replies: most, hint, .. } = *self.ceilings;
        if !(1..=most).contains(&replies) {
            let hint = if replies > most { hint } else { "" };
            return Err(format!("a route has 1 to {most} replies{hint}"));
        }
        Ok(())
    }

    pub(crate) fn outlived(&self) -> Error {
        let (limit, how) = (self.lifetime.unwrap_or_default(), Setting::LIFETIME.raise_or_lift());
        ErrorCode::FixtureClosed.because(format!("its lifetime of {limit:?} ended; {how}"))
    }

    pub(crate) fn timed_out(&self) -> Error {
        let limit = self.request_timeout.unwrap_or_default();
        let how = Setting::REQUEST_TIMEOUT.raise_or_lift();
        ErrorCode::RequestTimeout.because(format!("a request took over {limit:?}; {how}"))
    }

    pub(crate) fn too_many_calls(&self) -> Error {
        let (limit, how) = (self.calls.unwrap_or_default(), Setting::CALLS.raise_or_lift());
        ErrorCode::CallRecordLimit.because(format!("it has taken {limit} calls; {how}"))
    }

    pub(crate) fn too_many_open(&self, what: impl fmt::Display) -> Error {
        let (limit, how) = (self.concurrent, Setting::CONCURRENT.raise());
        ErrorCode::ConcurrencyLimit.because(format!("{limit} {what} are already open; {how}"))
    }

    pub(crate) fn body_too_large(&self) -> Error {
        let (limit, how) = (self.body_bytes, Setting::BODY.raise());
        ErrorCode::RequestBodyLimit
            .because(format!("a request's body is over {limit} bytes; {how}"))
    }

    pub(crate) fn headers_too_large(&self) -> Error {
        let Ceilings { request_headers, request_header_bytes, hint, .. } = self.ceilings;
        ErrorCode::RequestHeaderLimit.because(format!(
            "a request has at most {request_headers} headers, \
             of {request_header_bytes} bytes in all{hint}"
        ))
    }
}
