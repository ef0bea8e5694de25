//! Selects tests by name, as libtest does.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::config::Config;
use crate::error::{Doing, Fault};
use crate::flags::Selection;

/// Room for a million long names.
const MAX_NAMES_BYTES: u64 = 256 << 20;

pub(crate) struct Filter {
    wanted: Texts,
    skipped: Texts,
    /// The names in `--names-from`.
    listed: Option<HashSet<String>>,
    narrows: bool,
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
        let listed = selection
            .names_from
            .as_ref()
            .map(|path| read_names(path).doing(format!("read the names in {}", path.display())));
        let mut wanted = Texts::new([&names.filters[..], &selection.matches].concat(), names.exact);
        if wanted.is_empty() && listed.is_none() {
            wanted = Texts::Parts(config.name_part.iter().cloned().collect());
        }
        let skipped = Texts::new(names.skip.clone(), names.exact);
        let narrows =
            !wanted.is_empty() || !skipped.is_empty() || listed.is_some() || names.ignored;
        Ok(Self { wanted, skipped, listed: listed.transpose()?, narrows })
    }

    pub(crate) fn selects(&self, name: &str) -> bool {
        (self.wanted.is_empty() || self.wanted.matches(name))
            && self.listed.as_ref().is_none_or(|listed| listed.contains(name.trim()))
            && !self.skipped.matches(name)
    }

    /// Whether the user asked for particular tests.
    pub(crate) fn narrows(&self) -> bool {
        self.narrows
    }
}

fn read_names(path: &Path) -> io::Result<HashSet<String>> {
    let mut text = String::new();
    if File::open(path)?.take(MAX_NAMES_BYTES + 1).read_to_string(&mut text)? as u64
        > MAX_NAMES_BYTES
    {
        return Err(io::Error::other("the file is larger than 256 MiB"));
    }
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
    Ok(lines.filter(|line| !line.is_empty()).map(str::to_owned).collect())
}
