//! Which tests to run.

use std::collections::HashSet;
use std::path::PathBuf;

use ztrial_schema::Shard;

use super::expression::Expression;
use super::harness_args::HarnessArgs;
use super::ignored::Ignored;
use super::pattern::Pattern;

/// Which of a build's tests to run. A test must fit every field. The default selects them all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Only tests whose name contains one of these.
    pub filters: Vec<String>,
    /// The filter to use when there are neither `filters` nor `names`. It is never `exact`.
    pub default_filter: Option<String>,
    /// Only tests that fit one of these.
    pub expressions: Vec<Expression>,
    /// Only tests that fit this too. It is what `default()` stands for.
    pub default_expression: Option<Expression>,
    /// Select the tests outside `default_expression` too.
    pub ignore_default_expression: bool,
    /// A selection that leaves nothing to run gets [`Warning::NothingToRun`](crate::Warning), and
    /// is no error.
    pub allow_empty: bool,
    /// Leave out tests whose name contains one of these.
    pub skip: Vec<String>,
    /// Compare `filters` and `skip` with the whole name.
    pub exact: bool,
    /// Only the tests of these names. A name that no target has is an error.
    pub names: Option<HashSet<String>>,
    /// What becomes of the tests that are marked `#[ignore]`.
    pub ignored: Ignored,
    /// Only the tests that failed, or were unavailable, when they last ran.
    pub failed: bool,
    /// Only one machine's part of the run.
    pub shard: Option<Shard>,
    /// Leave out the doctests.
    pub no_doctests: bool,
    /// Only the targets whose main source file fits one of these.
    pub sources: Option<Vec<Pattern>>,
    /// What `sources` are relative to, if not the workspace's root.
    pub source_root: Option<PathBuf>,
    /// What would follow `--` in a call of `cargo test`. Its filters add to those above.
    pub harness_args: HarnessArgs,
    /// Ask every harness which tests are ignored, so that [`PlannedTest::is_ignored`] is exact.
    /// That takes a second listing, which a run needs only of libtest.
    ///
    /// [`PlannedTest::is_ignored`]: crate::PlannedTest::is_ignored
    pub find_ignored: bool,
}

/// These join each field with its counterpart among the harness's arguments.
impl Selection {
    pub(crate) fn all_filters(&self) -> impl Iterator<Item = &str> {
        self.filters.iter().map(String::as_str).chain(self.harness_args.filters())
    }

    pub(crate) fn all_skips(&self) -> impl Iterator<Item = &str> {
        self.skip.iter().map(String::as_str).chain(self.harness_args.skips())
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.exact || self.harness_args.is_exact()
    }

    /// Every mode that is asked for. More than one is a mistake.
    pub(crate) fn ignored_modes(&self) -> impl Iterator<Item = Ignored> {
        let own = Some(self.ignored).filter(|mode| *mode != Ignored::Skip);
        own.into_iter().chain(self.harness_args.ignored_modes())
    }

    pub(crate) fn ignored_mode(&self) -> Ignored {
        self.ignored_modes().next().unwrap_or_default()
    }

    /// The default filter, unless something else takes its place.
    pub(crate) fn default_filter_in_use(&self) -> Option<&str> {
        let is_replaced = self.names.is_some() || self.all_filters().next().is_some();
        self.default_filter.as_deref().filter(|_| !is_replaced)
    }

    /// Whether particular tests are asked for.
    pub(crate) fn narrows(&self) -> bool {
        self.all_filters().chain(self.all_skips()).next().is_some()
            || self.default_filter.is_some()
            || self.names.is_some()
            || !self.expressions.is_empty()
            || self.ignored_mode() == Ignored::Only
    }
}
