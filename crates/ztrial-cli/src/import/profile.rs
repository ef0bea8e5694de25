//! Converts one of nextest's profiles.

use toml::Value;

use super::block::Block;
use super::scripts::{Rule, Script, rules};
use super::section::{Converting, Section};
use super::settings::{PartsInUse, test_settings};

#[derive(Default)]
pub(super) struct Profile {
    pub(super) inherits: Option<String>,
    pub(super) keys: Block,
    pub(super) overrides: Vec<Block>,
    pub(super) rules: Vec<Rule>,
    /// It is relative to a directory that is named after the profile in use.
    pub(super) junit_path: Option<String>,
    pub(super) stores_failures: Option<bool>,
}

impl Profile {
    pub(super) fn read(
        section: &mut Section<'_>,
        parts: PartsInUse,
        scripts: &[Script],
    ) -> Converting<Self> {
        let mut keys = Block::default();
        keys.set_some("defaultFilter", section.take::<String>("default-filter")?);
        keys.set_some("jobs", section.take::<Value>("test-threads")?);
        fail_fast(section, &mut keys)?;
        let mut junit = section.section("junit")?;
        test_settings(section, &mut junit, parts, &mut keys)?;
        keys.set_some("statusLevel", section.take::<String>("status-level")?);
        let own_word = |level: String| if level == "retry" { "flaky".to_owned() } else { level };
        keys.set_some("finalStatusLevel", section.take("final-status-level")?.map(own_word));
        archive(&mut section.section("archive")?, &mut keys)?;

        let mut overrides = Vec::new();
        for mut entry in section.sections("overrides")? {
            overrides.push(override_of(&mut entry, parts)?);
        }
        let stores_failures = junit.take("store-failure-output")?;
        if stores_failures == Some(false) && keys.is_on("showOutput") {
            junit.leave_out("store-success-output", "a report has all output or none");
        }
        Ok(Self {
            inherits: section.take("inherits")?,
            keys,
            overrides,
            rules: rules(section, scripts)?,
            junit_path: junit.take("path")?,
            stores_failures,
        })
    }

    /// nextest passes these on only from the default profile, and ztrial from any.
    pub(super) fn has_what_is_not_inherited(&self) -> bool {
        !self.overrides.is_empty() || !self.rules.is_empty() || self.keys.has("defaultFilter")
    }
}

fn override_of(section: &mut Section<'_>, parts: PartsInUse) -> Converting<Block> {
    let mut block = Block::default();
    block.set_some("filter", section.take::<String>("filter")?);
    block.set_some("platform", section.take::<Value>("platform")?);
    block.set_some("defaultFilter", section.take::<String>("default-filter")?);
    block.set_some("group", section.take::<String>("test-group")?);
    block.set_some("priority", section.take::<i64>("priority")?);
    let mut junit = section.section("junit")?;
    test_settings(section, &mut junit, parts, &mut block)?;
    Ok(block)
}

/// Reads a switch, or `{ max-fail, terminate }`.
fn fail_fast(section: &mut Section<'_>, keys: &mut Block) -> Converting<()> {
    if section.has_table("fail-fast") {
        let mut table = section.section("fail-fast")?;
        keys.set("maxFail", table.require::<Value>("max-fail")?);
        table.expect("terminate", "wait", "running tests always come to their end");
    } else {
        keys.set_some("bail", section.take::<bool>("fail-fast")?);
    }
    Ok(())
}

fn archive(section: &mut Section<'_>, keys: &mut Block) -> Converting<()> {
    let is_set = section.has("include");
    let mut paths: Vec<String> = Vec::new();
    for mut entry in section.sections("include")? {
        paths.push(entry.require("path")?);
        entry.expect("relative-to", "target", "such a path starts from the target directory");
        entry.expect("depth", "infinite", "a directory is archived with all that it holds");
        entry.expect("on-missing", "warn", "a missing path gets a warning");
    }
    keys.set_some("archiveInclude", is_set.then_some(paths));
    Ok(())
}
