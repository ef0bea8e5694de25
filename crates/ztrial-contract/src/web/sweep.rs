//! Sets a sweep up, and runs its rows.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use ztrial_schema::{RunSummary, TestResult};

use super::endpoint::Endpoint;
use super::envelope::Envelope;
use super::headers::Headers;
use super::inventory::Inventory;
use super::layers::{self, Layer};
use super::plan::{self, Choice, Planned, split_entry};
use super::probe::{Probe, Site};
use super::reset::Reset;
use super::rule::Rule;
use super::settings::Settings;
use super::transport::Target;
use super::webhook::Webhook;
use crate::error::Error;
use crate::rows::{Progress, Rows};
use crate::schema::{Fixture, Formats};
use crate::verdict::{Unmet, skip};

/// Every layer's check of every endpoint. Mistakes in its settings are reported by [`run`](Self::run),
/// before any request.
#[must_use]
pub struct Sweep {
    pub(super) settings: Settings,
    endpoints: Vec<Endpoint>,
    layers: Vec<Box<dyn Layer>>,
    chosen_layers: Option<Vec<String>>,
    skips: Vec<String>,
    filters: Vec<String>,
    webhook: Option<Webhook>,
    warnings: Vec<String>,
    mistake: Option<Error>,
    rows: Rows,
}

impl Sweep {
    /// What holds until [`timeout`](Self::timeout) is called.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
    /// What holds until [`seed`](Self::seed) is called.
    pub const DEFAULT_SEED: u64 = 1;
    /// What holds until [`fuzz_cases`](Self::fuzz_cases) is called.
    pub const DEFAULT_FUZZ_CASES: usize = 40;

    /// A sweep with every built-in layer, as a stranger.
    pub fn new(inventory: Inventory, target: Target) -> Self {
        let Inventory { endpoints, schemas, base_path, envelope, warnings } = inventory;
        let rows = Rows::new(target.proof());
        let settings = Settings {
            target,
            base_path,
            schemas,
            envelope,
            fixtures: BTreeMap::new(),
            headers: Headers::default(),
            allow_writes: false,
            require_reached: false,
            is_strict: false,
            formats: Formats::Noted,
            timeout: Self::DEFAULT_TIMEOUT,
            max_body: 8 << 20,
            reset: None,
            csrf_header: "x-csrf-token".into(),
            csrf_status: 403,
            max_rate_limit: 50,
            seed: Self::DEFAULT_SEED,
            fuzz_cases: Self::DEFAULT_FUZZ_CASES,
        };
        let (layers, skips, filters) = (layers::built_in(), Vec::new(), Vec::new());
        Self {
            settings,
            endpoints,
            layers,
            chosen_layers: None,
            skips,
            filters,
            webhook: None,
            warnings,
            mistake: None,
            rows,
        }
    }

    /// Sends a header. Any but the likes of `Accept` and `User-Agent` counts as a credential: it
    /// signs the sweep in, a stranger lacks it, and failures mask it.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        let added = self.settings.headers.add(name, value);
        self.mistake = self.mistake.or(added.err());
        self
    }

    /// Lets a signed-in sweep send POST, PUT, PATCH and DELETE, which change real data.
    pub fn allow_writes(mut self, allow: bool) -> Self {
        self.settings.allow_writes = allow;
        self
    }

    /// Makes a check that never reached its subject unavailable, not skipped, so that an expired
    /// token or a missing record cannot leave the sweep green.
    pub fn require_reached(mut self, require: bool) -> Self {
        self.settings.require_reached = require;
        self
    }

    /// Also fails what many services tolerate: input that is accepted though its schema forbids it, a
    /// bound or an enum's member that is refused, a refusal that the inventory does not describe,
    /// made-up credentials that are let in, and a sample's key that can still be read after its DELETE.
    pub fn strict(mut self, strict: bool) -> Self {
        self.settings.is_strict = strict;
        self
    }

    /// Fails an answer with a wrong `format`, such as a `date-time` without an offset. By default
    /// the row passes with a note.
    pub fn check_formats(mut self, check: bool) -> Self {
        self.settings.formats = if check { Formats::Checked } else { Formats::Noted };
        self
    }

    /// The shape of answers. The default is none, or LuckyStack's for its maps.
    pub fn envelope(mut self, envelope: Envelope) -> Self {
        self.settings.envelope = envelope;
        self
    }

    /// How long a request and its whole answer may take, by default 5 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// The largest body that is read, by default 8 MiB. A larger one fails the check.
    pub fn max_body(mut self, bytes: usize) -> Self {
        self.settings.max_body = bytes;
        self
    }

    /// How to clear the rate limiter.
    pub fn reset(mut self, reset: Reset) -> Self {
        self.settings.reset = Some(reset);
        self
    }

    /// The highest limit that `rate-limit` tries, by default 50.
    pub fn max_rate_limit(mut self, requests: u32) -> Self {
        self.settings.max_rate_limit = requests;
        self
    }

    /// The header with the CSRF token and the status that refuses a bad one, by default
    /// `x-csrf-token` and 403.
    pub fn csrf(mut self, header: &str, status: u16) -> Self {
        (self.settings.csrf_header, self.settings.csrf_status) = (header.to_lowercase(), status);
        self
    }

    /// Chooses `fuzz`'s values, by default 1. One seed always gives the same requests.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// The most cases that `fuzz` makes from an endpoint's schemas, by default 40. Each parameter
    /// and field still gets one.
    pub fn fuzz_cases(mut self, cases: usize) -> Self {
        self.settings.fuzz_cases = cases;
        self
    }

    /// Applies a rule to the endpoints that `selector` names: `GET /orders/{id}`, `/orders/{id}` for
    /// every method, an `operationId`, or LuckyStack's `page/name` or `page/name/version`. A final `*`
    /// matches any rest. Later rules win, and a selector that names nothing is a mistake.
    pub fn endpoint(mut self, selector: &str, rule: Rule) -> Self {
        self.require_match(selector);
        let is_known = |name: &str| {
            let mut selected =
                self.endpoints.iter().filter(|it| it.is_selected_by(selector.trim()));
            selected.any(|it| it.path.contains(&format!("{{{name}}}")))
        };
        if let Some(name) = rule.path.keys().find(|name| !is_known(name)) {
            self.mistake.get_or_insert(Error::Setting(format!(
                "`{selector}` has no path parameter `{name}`"
            )));
        }
        let selected = self.endpoints.iter_mut().filter(|it| it.is_selected_by(selector.trim()));
        selected.for_each(|endpoint| endpoint.rule.overlay(rule.clone()));
        self
    }

    /// Sends nothing to the endpoints that a selector names, and reports them as skipped. With
    /// `LAYER > SELECTOR`, that holds for one layer only.
    pub fn skip(mut self, entry: &str) -> Self {
        self.require_match(split_entry(entry).1);
        self.skips.push(entry.into());
        self
    }

    /// Leaves out the rows whose name holds none of the texts given this way, and their requests.
    pub fn matching(mut self, text: &str) -> Self {
        self.filters.push(text.into());
        self
    }

    /// Values for a named schema, such as `Order`, or for a format, such as `uuid`.
    pub fn fixture(mut self, type_name: &str, fixture: Fixture) -> Self {
        self.settings.fixtures.insert(type_name.into(), fixture);
        self
    }

    /// Adds a layer after the others, or replaces the one of its name.
    pub fn layer(mut self, layer: impl Layer + 'static) -> Self {
        match self.layers.iter_mut().find(|it| it.name() == layer.name()) {
            Some(old) => *old = Box::new(layer),
            None => self.layers.push(Box::new(layer)),
        }
        self
    }

    /// Runs only the layers with these names.
    pub fn layers(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.chosen_layers = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Calls `callback` with each row as it is settled. A panic in it changes no verdict.
    pub fn on_result(mut self, callback: impl FnMut(&TestResult) + Send + 'static) -> Self {
        self.rows.on_result(callback);
        self
    }

    /// The same, with the plan and the warnings too.
    pub fn on_progress(mut self, callback: impl FnMut(Progress<'_>) + Send + 'static) -> Self {
        self.rows.observe(callback);
        self
    }

    /// Posts the summary at the end.
    pub fn webhook(mut self, webhook: Webhook) -> Self {
        self.warnings
            .extend(webhook.is_unencrypted().then(|| "the webhook is not encrypted".into()));
        self.webhook = Some(webhook);
        self
    }

    /// Stops when `signal` resolves. The checks that are left are unavailable, as `cancelled`.
    pub fn until(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.rows.interrupt_on(signal);
        self
    }

    /// Runs the checks one at a time, layer by layer. Within a layer, what creates goes first and
    /// what deletes goes last. It needs a tokio runtime.
    pub async fn run(mut self) -> Result<RunSummary, Error> {
        let started = Instant::now();
        self.prepare()?;
        let Self { settings, endpoints, layers, skips, filters, mut rows, .. } = self;
        let endpoints = plan::in_running_order(endpoints, settings.envelope)?;
        let site = Site::new(settings, endpoints);
        let plan = plan::rows(&site, &layers, &Choice { skips, filters })?;
        self.warnings.iter().for_each(|warning| rows.tell(Progress::Warning(warning)));
        rows.tell(Progress::Planned(plan.len()));
        if let Err(silence) = site.settings.target.reach(site.settings.timeout).await {
            site.outage.get_or_init(|| silence.to_string());
        }
        let absence = site.outage.get().cloned();
        for Planned { name, layer, endpoint, is_skipped } in plan {
            let probe = Probe::new(&site, endpoint);
            let check = async {
                match &absence {
                    _ if is_skipped => skip("on the skip list"),
                    Some(why) => Err(Unmet::Unavailable(why.clone())),
                    None => {
                        probe.prepare().await;
                        layer.check(&probe).await
                    }
                }
            };
            rows.check_and_amend(name, check, |row| probe.take_facts().onto(row)).await;
        }
        if let Some(endpoint) = site.signed_out_at.get() {
            let causes = "they are wrong, or the sweep signed itself out";
            rows.tell(Progress::Warning(&format!(
                "{endpoint} did not accept the credentials; {causes}"
            )));
        }
        let summary = rows.finish(started);
        if let Some(webhook) = &self.webhook
            && let Err(why) = webhook.post(&summary).await
        {
            rows.tell(Progress::Warning(&format!("the webhook failed: {why}")));
        }
        Ok(summary)
    }

    fn prepare(&mut self) -> Result<(), Error> {
        self.mistake.take().map_or(Ok(()), Err)?;
        let known: Vec<_> = self.layers.iter().map(|it| it.name()).collect();
        let named = self.chosen_layers.iter().flatten().map(String::as_str);
        if let Some(name) = named
            .chain(self.skips.iter().filter_map(|it| split_entry(it).0))
            .find(|it| !known.contains(it))
        {
            return Err(Error::Setting(format!(
                "there is no layer `{name}`, only {}",
                known.join(", ")
            )));
        }
        if let Some(chosen) = &self.chosen_layers {
            self.layers.retain(|layer| chosen.iter().any(|name| name == layer.name()));
        }
        let unused =
            self.settings.fixtures.keys().filter(|name| !self.settings.schemas.has_type(name));
        self.warnings
            .extend(unused.map(|name| format!("the fixture `{name}` names no schema or format")));
        match self.settings.target.base_path()? {
            "" => {}
            own => self.settings.base_path = own.into(),
        }
        Ok(())
    }

    /// A misspelt entry of a skip list would let through the very requests that it was to stop.
    fn require_match(&mut self, selector: &str) {
        if self.mistake.is_none()
            && !self.endpoints.iter().any(|it| it.is_selected_by(selector.trim()))
        {
            self.mistake = Some(Error::Setting(format!("`{selector}` names no endpoint")));
        }
    }
}

impl fmt::Debug for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sweep").field("target", &self.settings.target).finish_non_exhaustive()
    }
}
