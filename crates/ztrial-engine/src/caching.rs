//! Joins the result cache with a tracer, for one of the engine's steps.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::Error;
use crate::files::InputWatch;
use crate::harness::Marks;
use crate::model::{
    CacheOptions, Explanation, ListedSuite, Outcome, Plan, PlannedTest, Policy, Reason, RunOptions,
    Target, Workspace,
};
use crate::process::{NoTracing, Scratch, TraceSetting, Tracer};
use crate::store::{self, Cache, Listings, Stock};

pub(crate) struct Caching {
    pub(crate) cache: Cache,
    pub(crate) tracer: Tracer,
}

impl Caching {
    /// Where nothing can be traced, nothing is reused either.
    pub(crate) fn begin(
        workspace: &Workspace,
        options: &RunOptions,
        cache_options: &CacheOptions,
        scratch: &Scratch,
    ) -> Result<Self, NoTracing> {
        let cache = Cache::open(workspace, cache_options);
        let own = [scratch.path().to_owned(), workspace.doctests_directory()];
        let artifacts = without_links(&workspace.artifacts_directory(options));
        let tracer = Tracer::new(TraceSetting {
            reader: Arc::clone(&cache.reader),
            exempt: own.iter().flat_map(|path| [path.clone(), without_links(path)]).collect(),
            // With `--out .`, not every new file of the project is an artifact.
            artifacts: (!workspace.root.starts_with(&artifacts)).then_some(artifacts),
        })?;
        Ok(Self { cache, tracer })
    }

    /// Calls `list` with only those targets whose listing is not kept.
    pub(crate) fn list(
        &self,
        targets: &[Arc<Target>],
        policy: &Policy,
        marks: Marks,
        width: usize,
        list: impl FnOnce(&[Arc<Target>]) -> Result<Vec<ListedSuite>, Error>,
    ) -> Result<Vec<ListedSuite>, Error> {
        let listings = Listings::new(&self.cache, policy, marks);
        let kept = listings.find(targets, width);
        let unknown = targets.iter().zip(&kept).filter(|(_, kept)| kept.is_none());
        let fresh = list(&unknown.map(|(target, _)| Arc::clone(target)).collect::<Vec<_>>())?;
        if let Err(error) = listings.keep(&fresh) {
            // The run meets the same trouble with its results, and reports it.
            log::debug!("the listings are not kept: {error}");
        }
        let mut fresh = fresh.into_iter();
        Ok(kept.into_iter().filter_map(|kept| kept.or_else(|| fresh.next())).collect())
    }

    pub(crate) fn end(&self, scratch: &Scratch) {
        self.tracer.release_orphans(scratch);
        self.cache.remember_hashes();
    }
}

pub(crate) fn explain(plan: &Plan, scratch: &Scratch) -> Vec<Explanation> {
    let options = &plan.policy.options;
    let cache_options = options.cache.clone().unwrap_or_default();
    match Caching::begin(&plan.workspace, options, &cache_options, scratch) {
        Ok(caching) => store::explain(&Stock::take(&caching.cache, plan, 1)),
        Err(why) => {
            let untraceable = |test: PlannedTest<'_>| Explanation {
                suite: test.target().suite.clone(),
                name: test.name().to_owned(),
                reasons: vec![Reason::NoTracing(why.to_string())],
                inputs: Vec::new(),
            };
            plan.tests().map(untraceable).collect()
        }
    }
}

pub(crate) fn watch_inputs(outcome: &Outcome) -> InputWatch {
    let Plan { workspace, policy, suites, .. } = &outcome.plan;
    let Some(options) = &policy.options.cache else { return InputWatch::default() };
    let of_listings = suites.iter().filter_map(|suite| suite.basis.clone());
    let of_tests = outcome.rows.iter().filter_map(|row| row.testimony.as_ref()?.basis());
    let reader = Cache::open(workspace, options).reader;
    InputWatch::new(
        reader,
        of_listings.chain(of_tests),
        &without_links(&workspace.target_directory),
    )
}

/// The path as tracing sees it. Its last parts need not exist yet.
fn without_links(path: &Path) -> PathBuf {
    let resolve =
        |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}
