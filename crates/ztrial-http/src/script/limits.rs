//! The limits of a fake, and the errors that say how to change them.

use std::fmt;
use std::time::Duration;

use crate::{Error, ErrorCode};

pub(crate) const MAX_ROUTES: usize = 128;
const MAX_BYTES: usize = 16 << 20;
const MAX_CONCURRENT: usize = 128;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) lifetime: Option<Duration>,
    pub(crate) request_timeout: Option<Duration>,
    pub(crate) delay: Option<Duration>,
    pub(crate) calls: Option<usize>,
    pub(crate) body_bytes: usize,
    pub(crate) response_bytes: usize,
    pub(crate) concurrent: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            lifetime: Some(Duration::from_secs(5)),
            request_timeout: Some(Duration::from_secs(1)),
            delay: Some(Duration::from_secs(600)),
            calls: Some(4096),
            body_bytes: 64 << 10,
            response_bytes: 1 << 20,
            concurrent: 32,
        }
    }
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
            (Setting::BODY, self.body_bytes, MAX_BYTES),
            (Setting::RESPONSE, self.response_bytes, MAX_BYTES),
            (Setting::CONCURRENT, self.concurrent, MAX_CONCURRENT),
        ] {
            if !(1..=most).contains(&limit) {
                return Err((setting, format!("it must be 1 to {most}, not {limit}")));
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
}

pub(super) fn check_script_bytes(bytes: usize) -> Result<(), String> {
    if bytes > MAX_BYTES {
        return Err(format!("the bodies of all replies come to over {MAX_BYTES} bytes"));
    }
    Ok(())
}
