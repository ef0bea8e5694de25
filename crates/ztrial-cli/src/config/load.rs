//! Finds the configuration file, and gives its settings under one profile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::check::{check, check_min_version};
use super::keys::Config;
use super::profiles::{DEFAULT_PROFILE, flattened, lineage};
use super::source::{ConfigError, Source};

const VERSION: u64 = 1;
pub(crate) const FILE_NAMES: [&str; 2] = ["ztrial.toml", "ztrial.config.json"];

/// The few keys that matter before the rest is read. They are far quicker to read than its filters.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a table of settings")]
struct Preview {
    version: Option<u64>,
    min_version: Option<String>,
    root: Option<PathBuf>,
    #[serde(default)]
    coverage: bool,
    #[serde(default)]
    profiles: BTreeMap<String, Preview>,
}

impl Config {
    /// The file in `directory`, if there is one.
    pub(crate) fn file_in(directory: &Path) -> Result<Option<PathBuf>, ConfigError> {
        let present = |name| Some(directory.join(name)).filter(|p| p.symlink_metadata().is_ok());
        match FILE_NAMES.map(present) {
            [Some(path), Some(_)] => Err(Source::new(&path, String::new())
                .fault("ztrial.config.json is here too; keep one, or choose with --config")),
            [toml, json] => Ok(toml.or(json)),
        }
    }

    /// Whether the file in `directory` may change where or how the tests are built.
    pub(crate) fn may_change_the_build(directory: &Path) -> bool {
        let preview_of = |path: PathBuf| Source::read(&path)?.parse::<Preview>();
        let changes_it = |table: &Preview| table.root.is_some() || table.coverage;
        match Self::file_in(directory).and_then(|file| file.map(preview_of).transpose()) {
            Ok(None) => false,
            Ok(Some(file)) => changes_it(&file) || file.profiles.values().any(changes_it),
            Err(_) => true,
        }
    }

    /// Its relative paths come to start from `base`.
    pub(crate) fn load(
        path: &Path,
        profile: Option<&str>,
        base: &Path,
    ) -> Result<Self, ConfigError> {
        let mut config = Self::parse(&Source::read(path)?, profile)?;
        let Self { root, out, font, junit_file, events, .. } = &mut config;
        for path in [root, out, font, junit_file, events].into_iter().flatten() {
            *path = base.join(&path);
        }
        let program = config.wrapper.iter_mut().filter_map(|wrapper| wrapper.0.first_mut());
        for program in program.filter(|program| program.contains('/')) {
            *program = base.join(&program).to_string_lossy().into_owned();
        }
        Ok(config)
    }

    pub(crate) fn parse(source: &Source<'_>, profile: Option<&str>) -> Result<Self, ConfigError> {
        let fault = |message: String| source.fault(message);
        let preview: Preview = source.parse()?;
        if let Some(found) = preview.version.filter(|&version| version != VERSION) {
            return Err(fault(format!(
                "format version {found} is not supported; this ztrial reads version {VERSION}"
            )));
        }
        preview.min_version.as_deref().map_or(Ok(()), check_min_version).map_err(fault)?;

        let file: Self = source.parse()?;
        check(&file).map_err(fault)?;
        let lineage = lineage(&file, profile.unwrap_or(DEFAULT_PROFILE)).map_err(fault)?;
        if lineage.is_empty() {
            return Ok(file);
        }
        let mut chosen = Self::deserialize(flattened(source.parse()?, &lineage))
            .map_err(|error| fault(error.to_string()))?;
        chosen.min_version.as_deref().map_or(Ok(()), check_min_version).map_err(fault)?;
        chosen.profiles = file.profiles;
        Ok(chosen)
    }
}
