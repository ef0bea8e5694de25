//! Turns cargo-nextest's configuration into one of ztrial's that means the same.

mod block;
mod profile;
mod scripts;
mod section;
mod settings;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::Path;

use serde::de::IgnoredAny;
use toml::{Table, Value};

use self::block::{Block, millis, quoted};
use self::profile::Profile;
use self::scripts::{Places, Script, setup_blocks};
use self::section::{Converting, Section};
use self::settings::{GRACE_PERIOD, PartsInUse, mentions};
use crate::config::{Config, ConfigError, DEFAULT_PROFILE, Source};

pub(crate) struct Converted {
    pub(crate) text: String,
    /// Each names a key, and says what ztrial does instead.
    pub(crate) not_carried: Vec<String>,
}

/// nextest's file, with its keys in ztrial's words.
struct Conversion {
    /// nextest's defaults, where they differ from ztrial's.
    base: Block,
    store: String,
    groups: BTreeMap<String, Block>,
    scripts: Vec<Script>,
    /// It has the default one.
    profiles: BTreeMap<String, Profile>,
}

/// `text` is what the file at `path` holds.
pub(crate) fn convert(path: &Path, text: String) -> Result<Converted, ConfigError> {
    let source = Source::new(path, text);
    let (file, places) = (source.parse_toml()?, source.parse_toml()?);
    let not_carried = RefCell::default();
    let written = Conversion::read(file, &places, &not_carried).and_then(|it| it.to_text());
    let mut text = written.map_err(|mistake| source.fault(mistake))?;

    // Filters, platforms and words were copied as they are, and get their check here.
    let result = Source::new("ztrial.toml".as_ref(), text.clone());
    Config::parse(&result, None).map_err(|error| source.fault(error.cause()))?;

    let not_carried: Vec<String> = not_carried.into_inner();
    if !not_carried.is_empty() {
        text += "\n# These keys of nextest's file were not carried:\n";
    }
    for key in &not_carried {
        let _ = writeln!(text, "#   {}", key.replace(char::is_control, " "));
    }
    Ok(Converted { text, not_carried })
}

impl Conversion {
    fn read(file: Table, places: &Places, not_carried: &RefCell<Vec<String>>) -> Converting<Self> {
        let (parts, base) = (PartsInUse::of(&file), base_for(&file));
        let mut root = Section::root(file, not_carried);
        if root.take::<IgnoredAny>("nextest-version")?.is_some() {
            root.leave_out(
                "nextest-version",
                "`minVersion` asks for this version of ztrial instead",
            );
        }
        // It only switches other keys on.
        root.take::<IgnoredAny>("experimental")?;
        let store = root.section("store")?.take("dir")?.unwrap_or("target/nextest".to_owned());

        let mut groups = BTreeMap::new();
        let mut tables = root.section("test-groups")?;
        for name in tables.keys() {
            let mut group = Block::default();
            group.set("maxConcurrent", tables.section(&name)?.require::<Value>("max-threads")?);
            groups.insert(name, group);
        }

        let scripts = scripts::scripts(&mut root, places)?;
        let mut profiles = BTreeMap::from([(DEFAULT_PROFILE.to_owned(), Profile::default())]);
        let mut tables = root.section("profile")?;
        for name in tables.keys() {
            let profile = Profile::read(&mut tables.section(&name)?, parts, &scripts)?;
            profiles.insert(name, profile);
        }
        Ok(Self { base, store, groups, scripts, profiles })
    }

    fn to_text(&self) -> Converting<String> {
        let mut text = "# Converted from cargo-nextest's configuration.\n".to_owned();
        let default = &self.profiles[DEFAULT_PROFILE];
        let mut top = self.base.clone();
        top.absorb(default.keys.clone());
        self.add_junit(DEFAULT_PROFILE, &[default], &mut top);
        top.write("", &mut text);
        for (name, group) in &self.groups {
            group.write(&format!("[groups.{}]", quoted(name)), &mut text);
        }
        self.write_lists("", default, &mut text);

        for (name, profile) in self.profiles.iter().filter(|(name, _)| *name != DEFAULT_PROFILE) {
            let path = format!("profiles.{}", quoted(name));
            self.keys_of(name)?.write(&format!("[{path}]"), &mut text);
            self.write_lists(&format!("{path}."), profile, &mut text);
        }
        Ok(text)
    }

    /// The keys of a profile other than the default one.
    fn keys_of(&self, name: &str) -> Converting<Block> {
        let lineage = self.lineage(name)?;
        let (profile, between) = (&self.profiles[name], &lineage[1..lineage.len() - 1]);
        let mut keys = Block::default();
        if between.iter().any(|ancestor| ancestor.has_what_is_not_inherited()) {
            for ancestor in between.iter().rev() {
                keys.absorb(ancestor.keys.clone());
            }
            keys.remove("defaultFilter");
        } else {
            keys.set_some("inherits", profile.inherits.clone().filter(|_| !between.is_empty()));
        }
        keys.absorb(profile.keys.clone());
        self.add_junit(name, &lineage, &mut keys);
        Ok(keys)
    }

    /// The profile first, and the default one last.
    fn lineage(&self, name: &str) -> Converting<Vec<&Profile>> {
        let mistake = |why: String| format!("`profile.{name}.inherits`: {why}");
        let mut lineage = Vec::new();
        let mut next = name;
        while lineage.len() < self.profiles.len() {
            let profile = self
                .profiles
                .get(next)
                .ok_or_else(|| mistake(format!("there is no profile `{next}`")))?;
            lineage.push(profile);
            if next == DEFAULT_PROFILE {
                return Ok(lineage);
            }
            next = profile.inherits.as_deref().unwrap_or(DEFAULT_PROFILE);
        }
        Err(mistake("it leads in a circle".into()))
    }

    /// The report stays where CI looks for it, and has the failures' text as nextest's does.
    fn add_junit(&self, name: &str, lineage: &[&Profile], keys: &mut Block) {
        let Some(path) = lineage.iter().find_map(|profile| profile.junit_path.as_ref()) else {
            return;
        };
        let file = Path::new(&self.store).join(name).join(path);
        keys.set("junitFile", file.to_string_lossy().as_ref());
        keys.set("junitFormat", "junit-suites");
        keys.set(
            "includeErrors",
            lineage.iter().find_map(|profile| profile.stores_failures).unwrap_or(true),
        );
    }

    fn write_lists(&self, prefix: &str, profile: &Profile, text: &mut String) {
        for entry in &profile.overrides {
            entry.write(&format!("[[{prefix}overrides]]"), text);
        }
        // A profile's scripts replace those of the same name, so they need the default rules too.
        let inherited = &self.profiles[DEFAULT_PROFILE].rules;
        let rules = match profile.rules.as_slice() {
            own if own.is_empty() || prefix.is_empty() => own.to_vec(),
            own => [inherited, own].concat(),
        };
        for script in setup_blocks(&self.scripts, &rules) {
            script.write(&format!("[[{prefix}setup]]"), text);
        }
    }
}

fn base_for(file: &Table) -> Block {
    let mut base = Block::default();
    base.set("minVersion", env!("CARGO_PKG_VERSION"));
    base.explain(
        "Each test gets a process, as under nextest. Without this line tests share processes, which\n\
         is far quicker. An override can keep it for those that change statics or the environment.",
        "isolate",
        "test",
    );
    base.explain("nextest runs no doctests. Without this line they run too.", "noDoc", true);
    base.set("bail", true);
    base.set("slowMs", 60_000);
    base.set("timeoutMs", "none");
    base.set("gracePeriodMs", millis(GRACE_PERIOD));
    // That output is kept for the report alone.
    base.set_some("successOutput", mentions(file, "store-success-output").then_some("never"));
    base
}
