//! Decides which of a test's variables an archive carries. It takes only those that it knows.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use toml::Value;

use super::index::Environment;
use crate::build::configuration::{layers, read_table};
use crate::build::recording::is_about_the_package;
use crate::build::targets::INSTA_RUN_VARIABLE;
use crate::model::{Invocation, Support, Workspace, looks_secret};
use crate::process::{LIBRARY_PATH_VARIABLE, variable_of};

/// A shorter value is part of all sorts of text by chance.
const SHORTEST_SECRET: usize = 6;
/// Variables whose names start with these describe the build, which is no secret.
const ABOUT_THE_BUILD: [&str; 2] = ["CARGO", "RUST"];

pub(super) struct Sieve<'a> {
    workspace: &'a Workspace,
    support: &'a Support,
    /// The `[env]` of the workspace's own configuration of Cargo.
    declared: BTreeMap<String, Declared>,
    /// The values of this process's variables that could be secrets.
    secrets: Vec<String>,
    /// The variables that tests have here, and would lack there.
    pub(super) withheld: BTreeSet<String>,
}

struct Declared {
    value: String,
    is_forced: bool,
}

impl<'a> Sieve<'a> {
    pub(super) fn new(workspace: &'a Workspace, support: &'a Support) -> Self {
        let declared = declared_in(workspace);
        let mut withheld = BTreeSet::new();
        for layer in layers(&workspace.directory, &support.cargo_config) {
            let names = layer.table.get("env").and_then(Value::as_table).into_iter().flatten();
            withheld.extend(names.map(|(name, _)| name.clone()));
        }
        withheld.retain(|name| !declared.contains_key(name));

        let inherited = std::env::vars_os();
        let texts = inherited.filter_map(|(name, value)| Some((name, value.into_string().ok()?)));
        let secrets = texts.filter(|(name, value)| could_be_secret(name, value));
        let secrets = secrets.map(|(_, value)| value).collect();
        Self { workspace, support, declared, secrets, withheld }
    }

    /// As yet with every directory for libraries that the invocation has.
    pub(super) fn environment_of(&mut self, invocation: &Invocation) -> Environment {
        let mut environment = Environment::default();
        for (name, Declared { value, is_forced }) in &self.declared {
            let table =
                if *is_forced { &mut environment.variables } else { &mut environment.defaults };
            table.insert(name.clone(), value.clone());
        }
        for (name, value) in &invocation.variables {
            let Some(value) = value else { continue };
            let (text, value) = (name.to_string_lossy(), value.to_string_lossy());
            let is_from_a_script = self.support.script_variables.contains(text.as_ref());
            if is_from_a_script && self.has_secret(&value) {
                self.withheld.insert(text.into_owned());
            } else if is_from_a_script || name == "OUT_DIR" || is_about_the_package(name) {
                environment.variables.insert(text.into_owned(), value.into_owned());
            }
        }
        let libraries = variable_of(invocation, LIBRARY_PATH_VARIABLE).unwrap_or_default();
        environment.libraries = std::env::split_paths(&libraries).collect();
        environment.insta = invocation.variables.contains_key(OsStr::new(INSTA_RUN_VARIABLE));
        environment
    }

    /// The workspace's own paths often have a variable's value in them, such as the project's name.
    fn has_secret(&self, value: &str) -> bool {
        let own_paths = [&self.workspace.target_directory, &self.workspace.root];
        let without = |text: String, path: &&PathBuf| text.replace(&*path.to_string_lossy(), "");
        let rest = own_paths.iter().fold(value.to_owned(), without);
        self.secrets.iter().any(|secret| rest.contains(secret))
    }
}

/// A secret may have any name, so only what is known to be harmless is not taken for one.
fn could_be_secret(name: &OsStr, value: &str) -> bool {
    let name_starts_with = |start: &&str| name.as_encoded_bytes().starts_with(start.as_bytes());
    let is_harmless = ABOUT_THE_BUILD.iter().any(name_starts_with)
        || std::env::split_paths(value).all(|path| path.is_absolute() && path.exists());
    value.len() >= SHORTEST_SECRET && (looks_secret(name) || !is_harmless)
}

/// A file nearer to where Cargo runs ranks higher.
fn declared_in(workspace: &Workspace) -> BTreeMap<String, Declared> {
    let inside = workspace.directory.ancestors().take_while(|it| it.starts_with(&workspace.root));
    let mut declared = BTreeMap::new();
    for directory in inside {
        // Cargo prefers the older name.
        let files: [PathBuf; 2] =
            [".cargo/config", ".cargo/config.toml"].map(|name| directory.join(name));
        let table = files.iter().find(|file| file.is_file()).map(|file| read_table(file));
        let entries = table.as_ref().and_then(|table| table.get("env")?.as_table());
        for (name, entry) in entries.into_iter().flatten() {
            if let Some(found) = Declared::read(entry, directory) {
                declared.entry(name.clone()).or_insert(found);
            }
        }
    }
    declared
}

impl Declared {
    /// Reads `"VALUE"` or `{ value, force, relative }`.
    fn read(entry: &Value, base: &Path) -> Option<Self> {
        let is_set = |key| entry.get(key).and_then(Value::as_bool) == Some(true);
        let text = entry.get("value").unwrap_or(entry).as_str()?;
        let value = if is_set("relative") { base.join(text).to_str()?.into() } else { text.into() };
        Some(Self { value, is_forced: is_set("force") })
    }
}
