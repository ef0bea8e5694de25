//! Selects tests by name, as libtest does.

use std::collections::HashSet;

use crate::error::OptionsError;
use crate::model::{Catalog, HarnessKind, Selection, Target, Warning};

pub(super) struct NameFilter<'a> {
    selection: &'a Selection,
    wanted: Texts<'a>,
    skipped: Texts<'a>,
}

enum Texts<'a> {
    Parts(Vec<&'a str>),
    Whole(HashSet<&'a str>),
}

impl<'a> Texts<'a> {
    fn new(texts: impl Iterator<Item = &'a str>, is_exact: bool) -> Self {
        if is_exact { Self::Whole(texts.collect()) } else { Self::Parts(texts.collect()) }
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

impl<'a> NameFilter<'a> {
    pub(super) fn new(selection: &'a Selection) -> Self {
        let wanted = match selection.default_filter_in_use() {
            Some(part) => Texts::Parts(vec![part]),
            None => Texts::new(selection.all_filters(), selection.is_exact()),
        };
        Self { selection, wanted, skipped: Texts::new(selection.all_skips(), selection.is_exact()) }
    }

    pub(super) fn selects(&self, harness: HarnessKind, name: &str) -> bool {
        let names = self.selection.names.as_ref();
        let is_named =
            names.is_none_or(|names| names.contains(name) || names.contains(name.trim()));
        match harness {
            HarnessKind::Plain => is_named && self.wants_plain(name) && !self.skips_plain(name),
            _ => is_named && self.wants(name) && !self.skipped.matches(name),
        }
    }

    fn wants(&self, name: &str) -> bool {
        self.wanted.is_empty() || self.wanted.matches(name)
    }

    /// Such a target is given the harness's filters, and may have tests that fit them.
    fn wants_plain(&self, name: &str) -> bool {
        self.wants(name) || self.selection.harness_args.filters().next().is_some()
    }

    /// It is given the harness's skips too, so one of those must be its very name.
    fn skips_plain(&self, name: &str) -> bool {
        let own_skips = self.selection.skip.iter().map(String::as_str);
        self.is_named_by_a_harness_skip(name)
            || Texts::new(own_skips, self.selection.is_exact()).matches(name)
    }

    fn is_named_by_a_harness_skip(&self, name: &str) -> bool {
        self.selection.harness_args.skips().any(|skip| skip == name)
    }

    /// A renamed test must not drop out of a run that names it, unnoticed.
    pub(super) fn check(
        &self,
        catalog: &Catalog,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<(), OptionsError> {
        let listed = || catalog.tests().map(|(_, name)| name);
        if let Some(names) = &self.selection.names {
            let as_is_or_trimmed = listed().flat_map(|name| [name, name.trim()]);
            let unknown = missing(names.iter().map(String::as_str), as_is_or_trimmed);
            if !unknown.is_empty() {
                return Err(OptionsError::UnknownNames(unknown));
            }
        }

        let unmatched = match &self.wanted {
            Texts::Whole(wanted) => missing(wanted.iter().copied(), listed()),
            Texts::Parts(parts) => {
                let fits_none = |part: &&&str| !listed().any(|name| name.contains(**part));
                parts.iter().filter(fits_none).map(|part| (*part).to_owned()).collect()
            }
        };
        let are_all_plain =
            catalog.suites.iter().all(|suite| suite.protocol.harness == HarnessKind::Plain);
        let is_passed_on =
            |filter: &str| self.selection.harness_args.filters().any(|own| own == filter);
        for filter in unmatched {
            if !(are_all_plain && is_passed_on(&filter)) {
                warn(Warning::UnmatchedFilter(filter));
            }
        }
        if let Some(part) = self.selection.default_filter_in_use() {
            warn(Warning::DefaultFilter(part.to_owned()));
        }
        self.warn_of_plain_targets(catalog, warn);
        Ok(())
    }

    /// Cargo would have started these, with the same arguments.
    fn warn_of_plain_targets(&self, catalog: &Catalog, warn: &mut dyn FnMut(Warning)) {
        let mut filtered = Vec::new();
        for suite in &catalog.suites {
            let Target { name, suite: suite_name, .. } = suite.target.as_ref();
            if suite.protocol.harness != HarnessKind::Plain {
                continue;
            }
            if self.is_named_by_a_harness_skip(name) {
                warn(Warning::SkippedWhole(suite_name.clone()));
            } else if !self.selection.filters.is_empty() && !self.wants_plain(name) {
                filtered.push(suite_name.clone());
            }
        }
        if !filtered.is_empty() {
            warn(Warning::FilteredWhole(filtered));
        }
    }
}

/// Those of `wanted` that are not `present`, sorted.
fn missing<'a, 'b>(
    wanted: impl Iterator<Item = &'a str>,
    present: impl Iterator<Item = &'b str>,
) -> Vec<String> {
    let mut wanted = wanted.peekable();
    if wanted.peek().is_none() {
        return Vec::new();
    }
    let present: HashSet<&str> = present.collect();
    let mut missing: Vec<String> =
        wanted.filter(|name| !present.contains(name)).map(str::to_owned).collect();
    missing.sort_unstable();
    missing
}
