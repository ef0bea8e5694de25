//! What the user has chosen for a sweep.

use std::collections::BTreeMap;
use std::time::Duration;

use super::envelope::Envelope;
use super::headers::Headers;
use super::reset::Reset;
use super::transport::Target;
use crate::schema::{Fixture, Formats, Schemas};

pub(super) struct Settings {
    pub(super) target: Target,
    pub(super) base_path: String,
    pub(super) schemas: Schemas,
    pub(super) fixtures: BTreeMap<String, Fixture>,
    pub(super) envelope: Envelope,
    pub(super) headers: Headers,
    pub(super) allow_writes: bool,
    pub(super) require_reached: bool,
    pub(super) is_strict: bool,
    pub(super) formats: Formats,
    pub(super) timeout: Duration,
    pub(super) max_body: usize,
    pub(super) reset: Option<Reset>,
    pub(super) csrf_header: String,
    pub(super) csrf_status: u16,
    pub(super) max_rate_limit: u32,
    pub(super) seed: u64,
    pub(super) fuzz_cases: usize,
}
