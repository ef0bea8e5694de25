//! Runs a query on parsed HTML. `page/scripts/find.js` does the same in a browser.

use std::collections::HashSet;

use scraper::{ElementRef, Html, Selector};

use super::name::{Names, role};
use super::read::{self, ancestry, tag};
use crate::check::Found;
use crate::error::{ErrorKind, Result};
use crate::query::{Query, Step};

/// What a caller needs of the elements that are found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Summary,
    EveryText,
}

pub(super) fn find(html: &Html, query: &Query, detail: Detail) -> Result<Found> {
    query.validate()?;
    let finder = Finder::new(html);
    let found = query.0.iter().try_fold(None, |scope, step| finder.step(scope, step).map(Some))?;
    let found = found.unwrap_or_default();
    Ok(Found {
        count: found.len(),
        samples: found.iter().take(5).map(|&it| read::describe(it)).collect(),
        texts: match detail {
            Detail::EveryText => found.iter().map(|&element| read::text(element)).collect(),
            Detail::Summary => Vec::new(),
        },
        only: (found.len() == 1).then(|| read::facts(found[0])),
    })
}

struct Finder<'a> {
    all: Vec<ElementRef<'a>>,
    names: Names<'a>,
}

impl<'a> Finder<'a> {
    fn new(html: &'a Html) -> Self {
        let (mut all, mut waiting) = (Vec::new(), vec![html.root_element()]);
        // Through elements alone, which leaves out what a `template` holds.
        while let Some(element) = waiting.pop() {
            all.push(element);
            waiting.extend(element.children().rev().filter_map(ElementRef::wrap));
        }
        Self { names: Names::new(&all), all }
    }

    /// Without a `scope`, the step looks at the whole document.
    fn step(&self, scope: Option<Vec<ElementRef<'a>>>, step: &Step) -> Result<Vec<ElementRef<'a>>> {
        let mut found = match (step, &scope) {
            (Step::Named(_) | Step::WithText(_) | Step::Visible | Step::Nth(_) | Step::Last, _) => {
                scope.clone().unwrap_or_default()
            }
            (_, None) => self.all.clone(),
            (_, Some(scope))
                if !scope.is_empty() && scope.iter().all(|&element| tag(element) == "iframe") =>
            {
                return Err(ErrorKind::Unsupported.because("`dom` does not load frames"));
            }
            (_, Some(scope)) => {
                let mut around: HashSet<_> = scope.iter().map(|it| it.id()).collect();
                let is_inside = |it: &&ElementRef<'a>| {
                    let is_inside = it.parent().is_some_and(|parent| around.contains(&parent.id()));
                    around.extend(is_inside.then_some(it.id()));
                    is_inside
                };
                self.all.iter().filter(is_inside).copied().collect()
            }
        };
        match step {
            Step::Css(text) => {
                let invalid = |_| {
                    ErrorKind::InvalidInput
                        .because(format!("{text:?} is not a CSS selector that `dom` knows"))
                };
                let selector = Selector::parse(text).map_err(invalid)?;
                let within = |scope: &Vec<ElementRef<'a>>| -> HashSet<_> {
                    scope.iter().flat_map(|it| it.select(&selector)).map(|it| it.id()).collect()
                };
                let scoped = scope.as_ref().map(within);
                found.retain(|it| {
                    scoped
                        .as_ref()
                        .map_or_else(|| selector.matches(it), |ids| ids.contains(&it.id()))
                });
            }
            Step::Text(text) => {
                let fits = |it| !read::is_unread(it) && text.fits(&read::text(it));
                found.retain(|&it| {
                    fits(it) && !it.child_elements().any(fits) && !ancestry(it).any(read::is_unread)
                });
            }
            Step::Role(wanted) => found.retain(|&it| {
                role(it) == Some(wanted)
                    && read::is_visible(it)
                    && !ancestry(it).any(|it| it.attr("aria-hidden") == Some("true"))
            }),
            Step::Label(text) => {
                found.retain(|&it| self.names.labels(it).iter().any(|label| text.fits(label)))
            }
            Step::TestId(id) => found.retain(|it| it.attr("data-testid") == Some(id)),
            Step::Named(text) => found.retain(|&it| text.fits(&self.names.name(it))),
            Step::WithText(text) => found.retain(|&it| text.fits(&read::text(it))),
            Step::Visible => found.retain(|&element| read::is_visible(element)),
            Step::Nth(index) => found = found.get(*index).copied().into_iter().collect(),
            Step::Last => found = found.pop().into_iter().collect(),
        }
        Ok(found)
    }
}
