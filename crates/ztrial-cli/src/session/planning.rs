//! Turns built targets into a plan, and refuses a selection that would run nothing unnoticed.

use ztrial_schema::Shard;

use super::Session;
use crate::cargo::Target;
use crate::engine::{Context, Progress};
use crate::error::Fault;
use crate::flags::Selection;
use crate::history::History;
use crate::plan::{self, Listing, Plan};

impl Session {
    /// The tests to run, and the shard that they are.
    pub(super) fn plan(
        &self,
        targets: Vec<Target>,
        context: &Context<'_>,
        observer: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(Plan, Option<Shard>), Fault> {
        let listings = plan::list_all(&targets, &self.selection.names.harness_args(), context);
        if let Some(refusal) = listings.iter().zip(&targets).find_map(|(it, of)| it.refusal(of)) {
            return Err(Fault::Usage(refusal));
        }
        // A listing that failed may hold the names, and fails the run by itself.
        if !self.stop.is_interrupted() && listings.iter().all(|listing| listing.fault.is_none()) {
            self.check_names(&listings, observer)?;
        }
        let Selection { failed, shard, names, .. } = &self.selection;
        if shard.is_some() && self.filter.narrows() && names.harness_args().is_empty() {
            self.refuse_only_ignored(&targets, &listings, context)?;
        }
        let listed: Vec<_> = targets.into_iter().zip(listings).collect();
        let (history, doubt) = match failed {
            true => History::load_for_rerun(&self.project, &listed, !names.ignored),
            false => (History::load(&self.project), None),
        };
        doubt.iter().for_each(|text| observer(Progress::Warning(text)));
        let plan = Plan::new(listed, &self.filter, &self.policy(), &history);
        match (self.stop.is_interrupted(), plan.is_empty(), self.filter.narrows()) {
            (true, ..) => Err(Fault::Interrupted),
            (_, true, true) => Err(Fault::NothingSelected),
            (_, true, false) => Err(Fault::NoTests),
            _ if *failed => {
                let red = plan.narrowed(|test| plan[test].past.red);
                // A watch of no tests could never turn red again.
                Ok((if red.is_empty() && self.flags.red_first { plan } else { red }, None))
            }
            _ => Ok(match shard.map(|shard| plan.sharded(shard, &names.harness_args())) {
                Some((part, shard)) => (part, Some(shard)),
                None => (plan, None),
            }),
        }
    }

    /// A shard cannot tell this from its own rows, since it may by chance get only the ignored tests.
    fn refuse_only_ignored(
        &self,
        targets: &[Target],
        listings: &[Listing],
        context: &Context<'_>,
    ) -> Result<(), Fault> {
        let selected = |listings: &[Listing]| {
            listings.iter().flat_map(|it| &it.names).filter(|it| self.filter.selects(it)).count()
        };
        let (all, ignored) =
            (selected(listings), selected(&plan::list_all(targets, &["--ignored"], context)));
        if all > 0 && all == ignored { Err(Fault::OnlyIgnored) } else { Ok(()) }
    }

    /// A renamed test must not drop out of a run that names it, unnoticed.
    fn check_names(
        &self,
        listings: &[Listing],
        observer: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(), Fault> {
        let names = listings.iter().flat_map(|listing| &listing.names).map(String::as_str);
        if let [first, others @ ..] = &self.filter.unknown_names(names.clone())[..] {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            return Err(Fault::Usage(format!(
                "--names-from has `{first}`{more}, but the selected targets have no such test"
            )));
        }
        for filter in self.filter.unmatched_filters(names) {
            observer(Progress::Warning(&format!("no test matches `{filter}`")));
        }
        let Selection { names, matches, names_from, .. } = &self.selection;
        if let Some(part) = &self.config.name_part
            && names.filters.is_empty()
            && matches.is_empty()
            && names_from.is_none()
        {
            let text = format!("`match` in the configuration selects only names with `{part}`");
            observer(Progress::Warning(&text));
        }
        Ok(())
    }
}
