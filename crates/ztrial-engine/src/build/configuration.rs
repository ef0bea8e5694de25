//! Finds out what Cargo's configuration speaks of, to know which questions Cargo must be asked.
//!
//! It does not work out which value wins, or whether a `cfg` holds. To find too much costs only a
//! question, so every file and variable counts, and no value is refused.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use toml::{Table, Value};

/// A file of Cargo's configuration, or one `--config KEY=VALUE`.
pub(super) struct Layer {
    pub(super) table: Table,
    /// What its relative paths start from.
    pub(super) base: PathBuf,
    /// It comes from `--config`, and so ranks above the environment.
    is_flagged: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Mentions {
    /// The variables that set a runner, or that would rank above one in a file.
    pub(super) runner_variables: BTreeSet<String>,
    pub(super) has_cfg_runner: bool,
    /// The runners of named platforms that no variable can rank above.
    pub(super) flagged_runners: Vec<FlaggedRunner>,
    /// The values of `build.target`.
    pub(super) platforms: Vec<String>,
    pub(super) has_rustdoc: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct FlaggedRunner {
    /// The keys between `target` and `runner`. A dot in a platform's name makes two.
    pub(super) keys: Vec<String>,
    /// Cargo refuses to merge an array with a string.
    pub(super) is_array: bool,
}

impl Mentions {
    /// `flagged` are the values of `--config`.
    pub(super) fn find(directory: &Path, flagged: &[String]) -> Self {
        let mut mentions = Self::default();
        for layer in layers(directory, flagged) {
            mentions.add_layer(&layer);
        }
        for (name, value) in std::env::vars_os() {
            match name.to_str().unwrap_or_default() {
                "RUSTDOC" | "CARGO_BUILD_RUSTDOC" => mentions.has_rustdoc = true,
                "CARGO_BUILD_TARGET" => mentions.platforms.extend(value.into_string()),
                name if name.starts_with("CARGO_TARGET_") && name.ends_with("_RUNNER") => {
                    mentions.runner_variables.insert(name.to_owned());
                }
                _ => {}
            }
        }
        mentions
    }

    pub(super) fn has_any_runner(&self) -> bool {
        self.has_cfg_runner || !self.runner_variables.is_empty()
    }

    fn add_layer(&mut self, layer: &Layer) {
        let in_build = |key| layer.table.get("build")?.get(key);
        self.has_rustdoc |= in_build("rustdoc").is_some();
        let platforms = match in_build("target") {
            Some(Value::Array(several)) => several.iter().collect(),
            one => Vec::from_iter(one),
        };
        self.platforms.extend(platforms.into_iter().filter_map(Value::as_str).map(str::to_owned));
        if let Some(targets) = layer.table.get("target") {
            self.add_runners(targets, &[], layer.is_flagged);
        }
    }

    fn add_runners(&mut self, value: &Value, keys: &[String], is_flagged: bool) {
        for (key, inner) in value.as_table().into_iter().flatten() {
            if key != "runner" || inner.is_table() {
                self.add_runners(inner, &[keys, std::slice::from_ref(key)].concat(), is_flagged);
            } else if keys.first().is_some_and(|first| first.starts_with("cfg(")) {
                self.has_cfg_runner = true;
            } else {
                self.runner_variables.insert(runner_variable(&keys.join(".")));
                if is_flagged {
                    let runner = FlaggedRunner { keys: keys.to_vec(), is_array: inner.is_array() };
                    self.flagged_runners.push(runner);
                }
            }
        }
    }
}

pub(super) fn runner_variable(platform: &str) -> String {
    format!("CARGO_TARGET_{}_RUNNER", platform.to_uppercase().replace(['-', '.'], "_"))
}

/// Whether this value of `--config` is itself a runner, and not a file.
pub(super) fn is_runner_setting(value: &str) -> bool {
    let mut mentions = Mentions::default();
    let table = value.parse().unwrap_or_default();
    mentions.add_layer(&Layer { table, base: PathBuf::new(), is_flagged: true });
    mentions.has_any_runner()
}

/// Every layer that Cargo might read in `directory`, in no particular order.
pub(super) fn layers(directory: &Path, flagged: &[String]) -> Vec<Layer> {
    let mut reader = Reader::default();
    for value in flagged {
        let path = directory.join(value);
        if path.is_file() {
            reader.add_file(&path, true);
        } else {
            let table = value.parse().unwrap_or_default();
            reader.add(Layer { table, base: directory.to_owned(), is_flagged: true }, directory);
        }
    }
    let cargo_home = match std::env::var_os("CARGO_HOME").filter(|home| !home.is_empty()) {
        Some(home) => Some(directory.join(home)),
        None => std::env::home_dir().map(|home| home.join(".cargo")),
    };
    for folder in directory.ancestors().map(|ancestor| ancestor.join(".cargo")).chain(cargo_home) {
        for name in ["config", "config.toml"] {
            reader.add_file(&folder.join(name), false);
        }
    }
    reader.layers
}

#[derive(Default)]
struct Reader {
    layers: Vec<Layer>,
    /// Files may include one another in a circle.
    seen: HashSet<PathBuf>,
}

impl Reader {
    fn add_file(&mut self, path: &Path, is_flagged: bool) {
        if path.is_file() && path.canonicalize().is_ok_and(|real| self.seen.insert(real)) {
            let folder = path.parent().unwrap_or(path);
            let base = folder.parent().unwrap_or(folder).to_owned();
            self.add(Layer { table: read_table(path), base, is_flagged }, folder);
        }
    }

    fn add(&mut self, layer: Layer, folder: &Path) {
        let includes = match layer.table.get("include") {
            Some(Value::Array(several)) => several.iter().collect(),
            one => Vec::from_iter(one),
        };
        for include in includes {
            if let Some(path) = include.get("path").unwrap_or(include).as_str() {
                self.add_file(&folder.join(path), layer.is_flagged);
            }
        }
        self.layers.push(layer);
    }
}

/// One of Cargo's files. Cargo itself reports one that is missing, or is not TOML.
pub(super) fn read_table(path: &Path) -> Table {
    std::fs::read_to_string(path).unwrap_or_default().parse().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mentions(text: &str) -> Mentions {
        let mut mentions = Mentions::default();
        let table = text.parse().unwrap();
        mentions.add_layer(&Layer { table, base: PathBuf::new(), is_flagged: false });
        mentions
    }

    #[test]
    fn values_that_only_cargo_understands_are_passed_over() {
        let text = "build.jobs = 'default'\nbuild.rustdocflags = 7\ntarget.x.linker = 'cc'";
        assert_eq!(mentions(text), Mentions::default());
    }

    #[test]
    fn a_platform_with_a_dot_is_found_quoted_or_not() {
        for key in ["'thumbv8m.main-none-eabi'", "thumbv8m.main-none-eabi"] {
            let variables = mentions(&format!("target.{key}.runner = 'x'")).runner_variables;
            assert_eq!(Vec::from_iter(variables), ["CARGO_TARGET_THUMBV8M_MAIN_NONE_EABI_RUNNER"]);
        }
    }

    #[test]
    fn a_file_with_a_byte_order_mark_and_windows_line_ends_is_read() {
        assert!(mentions("\u{feff}[target.'cfg(unix)']\r\nrunner = 'x' \r\n").has_cfg_runner);
    }
}
