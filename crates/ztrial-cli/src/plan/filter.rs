//! Selects tests by name, as libtest does.

use std::collections::HashSet;
use std::path::Path;

use crate::config::Config;
use crate::error::Fault;
use crate::flags::Selection;
use crate::input;

/// Room for a million long names.
const MAX_NAMES_MEBIBYTES: u64 = 256;

pub(crate) struct Filter {
    wanted: Texts,
    skipped: Texts,
    /// The names in `--names-from`.
    listed: Option<HashSet<String>>,
    narrows: bool,
    only_ignored: bool,
}

enum Texts {
    Parts(Vec<String>),
    Whole(HashSet<String>),
}

impl Texts {
    fn new(texts: Vec<String>, exact: bool) -> Self {
        if exact { Self::Whole(texts.into_iter().collect()) } else { Self::Parts(texts) }
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Parts(parts) => parts.is_empty(),
            Self::Whole(names) => names.is_empty(),
        }
    }

    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Parts(parts) => parts.iter().any(|part| name.contains(part)),
            Self::Whole(names) => names.contains(name),
        }
    }
}

impl Filter {
    pub(crate) fn new(selection: &Selection, config: &Config) -> Result<Self, Fault> {
        let names = &selection.names;
        let listed = selection.names_from.as_deref().map(read_names);
        let mut wanted = Texts::new([&names.filters[..], &selection.matches].concat(), names.exact);
        if wanted.is_empty() && listed.is_none() {
            wanted = Texts::Parts(config.name_part.iter().cloned().collect());
        }
        let skipped = Texts::new(names.skip.clone(), names.exact);
        let narrows =
            !wanted.is_empty() || !skipped.is_empty() || listed.is_some() || names.ignored;
        Ok(Self {
            wanted,
            skipped,
            listed: listed.transpose()?,
            narrows,
            only_ignored: names.ignored,
        })
    }

    pub(crate) fn selects(&self, name: &str) -> bool {
        (self.wanted.is_empty() || self.wanted.matches(name))
            && self.listed.as_ref().is_none_or(|listed| listed.contains(name.trim()))
            && !self.skipped.matches(name)
    }

    /// The filters that fit none of `names`.
    pub(crate) fn unmatched_filters<'a>(
        &self,
        names: impl Iterator<Item = &'a str> + Clone,
    ) -> Vec<&str> {
        match &self.wanted {
            Texts::Whole(wanted) => missing(wanted, names),
            Texts::Parts(parts) => {
                let fits_none = |part: &&str| !names.clone().any(|name| name.contains(part));
                parts.iter().map(String::as_str).filter(fits_none).collect()
            }
        }
    }

    /// The lines of `--names-from` that are none of `names`.
    pub(crate) fn unknown_names<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<&str> {
        self.listed.as_ref().map(|listed| missing(listed, names.map(str::trim))).unwrap_or_default()
    }

    /// Whether the listings themselves leave tests out.
    pub(crate) fn is_by_attribute(&self) -> bool {
        self.only_ignored
    }

    /// Whether the user asked for particular tests.
    pub(crate) fn narrows(&self) -> bool {
        self.narrows
    }
}

fn missing<'a, 'b>(
    wanted: &'a HashSet<String>,
    names: impl Iterator<Item = &'b str>,
) -> Vec<&'a str> {
    let names: HashSet<&str> = names.collect();
    let mut missing: Vec<_> =
        wanted.iter().map(String::as_str).filter(|name| !names.contains(name)).collect();
    missing.sort_unstable();
    missing
}

fn read_names(path: &Path) -> Result<HashSet<String>, Fault> {
    let text = input::read_text(path, MAX_NAMES_MEBIBYTES)?;
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
    Ok(lines.filter(|line| !line.is_empty()).map(str::to_owned).collect())
}
