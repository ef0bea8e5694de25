//! Runs a query on parsed HTML. `page/find.js` does the same in a browser.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use scraper::{ElementRef, Html, Selector};

use super::read::{self, ancestry, tag};
use crate::check::Found;
use crate::query::{NAMED_BY_CONTENT, Query, ROLES, Step, tidy};
use crate::{ErrorKind, Result};

pub(super) fn find(html: &Html, query: &Query) -> Result<Found> {
    let finder = Finder::new(html);
    let found = query.0.iter().try_fold(None, |scope, step| finder.step(scope, step).map(Some))?;
    let found = found.unwrap_or_default();
    Ok(Found {
        count: found.len(),
        samples: found.iter().take(5).map(|&it| read::describe(it)).collect(),
        only: (found.len() == 1).then(|| read::facts(found[0])),
    })
}

struct Finder<'a> {
    all: Vec<ElementRef<'a>>,
    by_id: HashMap<&'a str, ElementRef<'a>>,
    labels_for: HashMap<&'a str, Vec<ElementRef<'a>>>,
}

impl<'a> Finder<'a> {
    fn new(html: &'a Html) -> Self {
        let (mut all, mut waiting) = (Vec::new(), vec![html.root_element()]);
        // Through elements alone, which leaves out what a `template` holds.
        while let Some(element) = waiting.pop() {
            all.push(element);
            waiting.extend(element.children().rev().filter_map(ElementRef::wrap));
        }
        let by_id = all.iter().rev().filter_map(|&it| Some((it.attr("id")?, it))).collect();
        let mut labels_for: HashMap<_, Vec<_>> = HashMap::new();
        for &label in all.iter().filter(|&&it| tag(it) == "label") {
            label
                .attr("for")
                .into_iter()
                .for_each(|id| labels_for.entry(id).or_default().push(label));
        }
        Self { all, by_id, labels_for }
    }

    /// Without a `scope`, the step looks at the whole document.
    fn step(&self, scope: Option<Vec<ElementRef<'a>>>, step: &Step) -> Result<Vec<ElementRef<'a>>> {
        let mut found = match (step, &scope) {
            (Step::Named(_) | Step::WithText(_) | Step::Nth(_) | Step::Last, _) => {
                scope.clone().unwrap_or_default()
            }
            (_, None) => self.all.clone(),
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
                found.retain(|&it| self.labels(it).iter().any(|label| text.fits(label)))
            }
            Step::TestId(id) => found.retain(|it| it.attr("data-testid") == Some(id)),
            Step::Named(text) => found.retain(|&it| text.fits(&self.name(it))),
            Step::WithText(text) => found.retain(|&it| text.fits(&read::text(it))),
            Step::Nth(index) => found = found.get(*index).copied().into_iter().collect(),
            Step::Last => found = found.pop().into_iter().collect(),
        }
        Ok(found)
    }

    fn labels(&self, element: ElementRef<'a>) -> Vec<String> {
        let ids = element.attr("aria-labelledby").unwrap_or_default().split_whitespace();
        let sources: Vec<_> =
            ids.filter_map(|id| self.by_id.get(id)).map(|&it| read::spoken(it)).collect();
        if !sources.is_empty() {
            return vec![tidy(&sources.join(" "))];
        }
        if let Some(label) = element.attr("aria-label").map(tidy).filter(|it| !it.is_empty()) {
            return vec![label];
        }
        if !is_labelable(element) {
            return Vec::new();
        }
        let wraps = |label: &ElementRef<'a>| {
            tag(*label) == "label"
                && label.attr("for").is_none()
                && label
                    .descendent_elements()
                    .find(|&it| is_labelable(it))
                    .is_some_and(|it| it.id() == element.id())
        };
        let named = element.attr("id").and_then(|id| self.labels_for.get(id)).into_iter().flatten();
        named.copied().chain(ancestry(element).filter(wraps)).map(read::spoken).collect()
    }

    fn name(&self, element: ElementRef<'a>) -> String {
        let attribute = |name| element.attr(name).map(tidy);
        let caption = element
            .child_elements()
            .find(|&it| ["legend", "caption", "figcaption"].contains(&tag(it)));
        let by_content = role(element).is_some_and(|role| NAMED_BY_CONTENT.contains(&role));
        let candidates = [
            Some(self.labels(element).join(" ")),
            attribute("alt"),
            caption.map(read::spoken),
            by_content.then(|| read::spoken(element)),
            attribute("title"),
            attribute("placeholder"),
        ];
        candidates.into_iter().flatten().find(|it| !it.is_empty()).unwrap_or_default()
    }
}

fn is_labelable(element: ElementRef<'_>) -> bool {
    ["button", "input", "meter", "output", "progress", "select", "textarea"].contains(&tag(element))
        && element.attr("type") != Some("hidden")
}

fn role<'a>(element: ElementRef<'a>) -> Option<&'a str> {
    static IMPLIED: LazyLock<Vec<(Selector, &str)>> = LazyLock::new(|| {
        ROLES
            .iter()
            .filter_map(|&(selector, role)| Some((Selector::parse(selector).ok()?, role)))
            .collect()
    });
    let implied = || IMPLIED.iter().find(|(selector, _)| selector.matches(&element)).map(|it| it.1);
    element.attr("role").and_then(|roles| roles.split_whitespace().next()).or_else(implied)
}
