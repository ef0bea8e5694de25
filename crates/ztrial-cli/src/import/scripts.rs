//! Converts set-up scripts. nextest defines a script in one place, and says in others who needs it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::{Spanned, Table, Value};

use super::block::Block;
use super::section::{Converting, Section};
use super::settings::slow_timeout;
use crate::config::CommandLine;

/// Where in the file each script is defined, which is the order in which they run.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Places {
    scripts: Kinds,
    /// The older spelling of `scripts.setup`.
    script: BTreeMap<Spanned<String>, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kinds {
    setup: BTreeMap<Spanned<String>, IgnoredAny>,
}

pub(super) struct Script {
    name: String,
    keys: Block,
}

/// Says that some tests need these scripts.
#[derive(Clone)]
pub(super) struct Rule {
    filter: Option<String>,
    platform: Option<Value>,
    scripts: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a name, or a list of names")]
enum Names {
    One(String),
    Several(Vec<String>),
}

/// In the order in which they run.
pub(super) fn scripts(root: &mut Section<'_>, places: &Places) -> Converting<Vec<Script>> {
    let mut kinds = root.section("scripts")?;
    let mut tables = [kinds.section("setup")?, root.section("script")?];
    let mut scripts = Vec::new();
    for table in &mut tables {
        for name in table.keys() {
            scripts.push(Script { keys: keys_of(&mut table.section(&name)?)?, name });
        }
    }
    let place_of = |script: &Script| {
        let mut names = places.scripts.setup.keys().chain(places.script.keys());
        names.find(|name| *name.get_ref() == script.name).map(|name| name.span().start)
    };
    scripts.sort_by_key(place_of);
    kinds.expect("wrapper", Table::new(), "--wrapper, or the key `wrapper`, wraps all tests");
    Ok(scripts)
}

pub(super) fn rules(profile: &mut Section<'_>, known: &[Script]) -> Converting<Vec<Rule>> {
    let mut rules = Vec::new();
    for mut section in profile.sections("scripts")? {
        let scripts = match section.take("setup")? {
            Some(Names::One(name)) => vec![name],
            Some(Names::Several(names)) => names,
            None => Vec::new(),
        };
        if let Some(name) = scripts.iter().find(|name| known.iter().all(|it| it.name != **name)) {
            return Err(section.mistake("setup", &format!("there is no script `{name}`")));
        }
        rules.push(Rule {
            filter: section.take("filter")?,
            platform: section.take("platform")?,
            scripts,
        });
    }
    Ok(rules)
}

/// A `[[setup]]` table for each script that one of `rules` asks for.
pub(super) fn setup_blocks(scripts: &[Script], rules: &[Rule]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for script in scripts {
        let mut its_rules: Vec<&Rule> =
            rules.iter().filter(|rule| rule.scripts.contains(&script.name)).collect();
        let mut needs = Vec::new();
        while let Some(platform) = its_rules.first().map(|rule| rule.platform.clone()) {
            let alike = its_rules.extract_if(.., |rule| rule.platform == platform);
            let filters: Vec<Option<&str>> = alike.map(|rule| rule.filter.as_deref()).collect();
            let filters: Option<Vec<&str>> = filters.into_iter().collect();
            let mut need = Table::new();
            // `|` binds least, so no filter needs parentheses.
            need.extend(filters.map(|filters| ("filter".into(), filters.join(" | ").into())));
            need.extend(platform.map(|platform| ("platform".into(), platform)));
            needs.push(need);
        }
        let Some((first, others)) = needs.split_first() else { continue };

        let mut block = Block::default();
        block.set("name", script.name.as_str());
        for key in ["filter", "platform"] {
            block.set_some(key, first.get(key).cloned());
        }
        block.set_some("alsoFor", (!others.is_empty()).then(|| others.to_vec()));
        block.absorb(script.keys.clone());
        blocks.push(block);
    }
    blocks
}

fn keys_of(script: &mut Section<'_>) -> Converting<Block> {
    let mut block = Block::default();
    if script.has_table("command") {
        let mut command = script.section("command")?;
        let CommandLine(mut words) = command.require("command-line")?;
        let base = command.take::<String>("relative-to")?;
        if base.as_deref() == Some("workspace-root") && !words[0].starts_with('/') {
            words[0].insert_str(0, "./");
        }
        block.set("command", words);
        block.set_some("relativeTo", base.filter(|base| base == "target"));
        block.set_some("env", command.take::<Table>("env")?);
    } else {
        block.set("command", script.require::<CommandLine>("command")?.0);
    }
    let timeout = slow_timeout(script)?;
    if timeout.as_ref().is_some_and(|timeout| timeout.grace_period.is_some()) {
        script.leave_out("slow-timeout.grace-period", "a script has the run's `gracePeriodMs`");
    }
    block.set("timeoutMs", timeout.map_or("none".into(), |timeout| timeout.limit));
    for key in ["capture-stdout", "capture-stderr"] {
        script.expect(key, true, "a script's output is shown if it fails, or under --no-capture");
    }
    Ok(block)
}
