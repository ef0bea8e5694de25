//! Converts the keys that a profile and an override both have.

use std::time::Duration;

use toml::{Table, Value};

use super::block::{Block, millis};
use super::section::{Converting, Section};

/// nextest's, where a `slow-timeout` has none.
pub(super) const GRACE_PERIOD: Duration = Duration::from_secs(10);
const MOST_RETRIES: u32 = 100;

/// One of nextest's values replaces all its parts at once, while ztrial has a key for each part. So
/// a part that is left out must be reset, if the file sets it anywhere.
#[derive(Clone, Copy)]
pub(super) struct PartsInUse {
    grace_period: bool,
    retry_delay: bool,
    leak_result: bool,
}

pub(super) struct SlowTimeout {
    pub(super) period: Duration,
    /// A number of milliseconds, or `none`.
    pub(super) limit: Value,
    pub(super) grace_period: Option<Duration>,
}

impl PartsInUse {
    pub(super) fn of(file: &Table) -> Self {
        Self {
            grace_period: mentions(file, "grace-period"),
            retry_delay: mentions(file, "delay"),
            leak_result: mentions(file, "result"),
        }
    }
}

/// Whether a table has this key, however deep.
pub(super) fn mentions(table: &Table, key: &str) -> bool {
    let is_within = |value: &Value| match value {
        Value::Table(inner) => mentions(inner, key),
        Value::Array(items) => {
            items.iter().filter_map(Value::as_table).any(|inner| mentions(inner, key))
        }
        _ => false,
    };
    table.contains_key(key) || table.values().any(is_within)
}

/// `junit` is the section's table of that name.
pub(super) fn test_settings(
    section: &mut Section<'_>,
    junit: &mut Section<'_>,
    parts: PartsInUse,
    block: &mut Block,
) -> Converting<()> {
    if let Some(SlowTimeout { period, limit, grace_period }) = slow_timeout(section)? {
        block.set("slowMs", millis(period).max(1));
        block.set("timeoutMs", limit);
        let usual = parts.grace_period.then_some(GRACE_PERIOD);
        block.set_some("gracePeriodMs", grace_period.or(usual).map(millis));
    }
    retries(section, parts, block)?;
    leak_timeout(section, parts, block)?;
    block.set_some("failFlaky", says_fail(section, "flaky-result")?);
    let all_or_itself = |threads: Value| {
        if threads.as_str() == Some("num-test-threads") { "all".into() } else { threads }
    };
    block.set_some("threads", section.take("threads-required")?.map(all_or_itself));
    block.set_some("failureOutput", section.take::<String>("failure-output")?);
    block.set_some("successOutput", section.take::<String>("success-output")?);
    block.set_some("showOutput", junit.take::<bool>("store-success-output")?);

    section.expect("run-extra-args", Vec::<String>::new(), "give such arguments after `--`");
    junit.expect(
        "report-skipped",
        "ignored",
        "ztrial's report has the ignored tests, and no filtered ones",
    );
    junit.expect("flaky-fail-status", "failure", "a flaky test that fails is reported as failed");
    Ok(())
}

/// Reads `"PERIOD"` or `{ period, terminate-after, grace-period, on-timeout }`.
pub(super) fn slow_timeout(section: &mut Section<'_>) -> Converting<Option<SlowTimeout>> {
    let without_limit = |period| SlowTimeout { period, limit: "none".into(), grace_period: None };
    if !section.has_table("slow-timeout") {
        return Ok(section.take_duration("slow-timeout")?.map(without_limit));
    }
    let mut table = section.section("slow-timeout")?;
    let period =
        table.take_duration("period")?.ok_or_else(|| table.mistake("period", "it is missing"))?;
    let mut timeout =
        SlowTimeout { grace_period: table.take_duration("grace-period")?, ..without_limit(period) };
    let limit =
        table.take::<u32>("terminate-after")?.map(|periods| millis(period.saturating_mul(periods)));
    if let Some(limit) = limit.filter(|&limit| limit < u32::MAX.into()) {
        timeout.limit = limit.into();
    }
    table.expect("on-timeout", "fail", "a test that times out has not passed, so it fails");
    Ok(Some(timeout))
}

/// Reads `COUNT` or `{ count, backoff, delay, max-delay, jitter }`.
fn retries(section: &mut Section<'_>, parts: PartsInUse, block: &mut Block) -> Converting<()> {
    let mut delay = Table::from_iter([("ms".to_owned(), Value::from(0))]);
    let count: u32 = if section.has_table("retries") {
        let mut table = section.section("retries")?;
        let keys = [
            ("ms", table.take_duration("delay")?.map(|time| millis(time).into())),
            ("maxMs", table.take_duration("max-delay")?.map(|time| millis(time).into())),
            ("backoff", table.take("backoff")?),
            ("jitter", table.take("jitter")?),
        ];
        delay.extend(keys.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
        table.require("count")?
    } else if section.has("retries") {
        section.require("retries")?
    } else {
        return Ok(());
    };
    if count > MOST_RETRIES {
        section.leave_out("retries", "ztrial retries a test at most 100 times");
    }
    block.set("retries", count.min(MOST_RETRIES));
    block.set_some("retryDelay", parts.retry_delay.then_some(delay));
    Ok(())
}

/// Reads `"PERIOD"` or `{ period, result }`.
fn leak_timeout(section: &mut Section<'_>, parts: PartsInUse, block: &mut Block) -> Converting<()> {
    let (period, fails) = if section.has_table("leak-timeout") {
        let mut table = section.section("leak-timeout")?;
        (table.take_duration("period")?, says_fail(&mut table, "result")?)
    } else {
        (section.take_duration("leak-timeout")?, None)
    };
    block.set_some("leakTimeoutMs", period.map(millis));
    block.set_some("failLeak", fails.or((period.is_some() && parts.leak_result).then_some(false)));
    Ok(())
}

fn says_fail(section: &mut Section<'_>, key: &str) -> Converting<Option<bool>> {
    match section.take::<String>(key)?.as_deref() {
        None => Ok(None),
        Some(word @ ("pass" | "fail")) => Ok(Some(word == "fail")),
        Some(_) => Err(section.mistake(key, "expected `pass` or `fail`")),
    }
}
