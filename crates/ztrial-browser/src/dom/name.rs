//! Roles and accessible names in parsed HTML. `page/scripts/name.js` does the same in a browser.

use std::collections::HashMap;
use std::sync::LazyLock;

use scraper::{ElementRef, Selector};

use super::read::{self, Reading, ancestry, tag};
use crate::roles::{NAMED_BY_CONTENT, ROLES};
use crate::text::tidy;

/// The elements that are not inline unless a style sheet says so, which sets their text apart.
const NOT_INLINE: &str = "address article aside blockquote button caption dd details dialog div dl \
    dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav \
    ol option p pre section summary table td th tr ul";

pub(super) struct Names<'a> {
    by_id: HashMap<&'a str, ElementRef<'a>>,
    labels_for: HashMap<&'a str, Vec<ElementRef<'a>>>,
}

impl<'a> Names<'a> {
    pub(super) fn new(all: &[ElementRef<'a>]) -> Self {
        let by_id = all.iter().rev().filter_map(|&it| Some((it.attr("id")?, it))).collect();
        let mut labels_for: HashMap<_, Vec<_>> = HashMap::new();
        for &label in all.iter().filter(|&&element| tag(element) == "label") {
            if let Some(id) = label.attr("for") {
                labels_for.entry(id).or_default().push(label);
            }
        }
        Self { by_id, labels_for }
    }

    pub(super) fn name(&self, element: ElementRef<'a>) -> String {
        let attribute = |name| element.attr(name).map(tidy);
        let is_caption = |&child: &_| ["legend", "caption", "figcaption"].contains(&tag(child));
        let caption = element.child_elements().find(is_caption);
        let by_content = role(element).is_some_and(|role| NAMED_BY_CONTENT.contains(&role));
        let candidates = [
            Some(self.labels(element).join(" ")),
            attribute("alt"),
            caption.map(|caption| spoken(caption, element)),
            by_content.then(|| spoken(element, element)),
            default_caption(element).map(Into::into),
            attribute("title"),
            attribute("placeholder"),
        ];
        candidates.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or_default()
    }

    pub(super) fn labels(&self, element: ElementRef<'a>) -> Vec<String> {
        let ids = element.attr("aria-labelledby").unwrap_or_default().split_whitespace();
        let words_of = |&source: &_| own_words(source).unwrap_or_else(|| spoken(source, element));
        let sources: Vec<String> = ids.filter_map(|id| self.by_id.get(id)).map(words_of).collect();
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
            let first_control = || label.descendent_elements().find(|&inner| is_labelable(inner));
            tag(*label) == "label"
                && label.attr("for").is_none()
                && first_control() == Some(element)
        };
        let naming = element.attr("id").and_then(|id| self.labels_for.get(id));
        let labels = naming.into_iter().flatten().copied().chain(ancestry(element).filter(wraps));
        labels.map(|label| spoken(label, element)).collect()
    }
}

/// What a screen reader would give for the content of `root`, as part of the name of `named`.
fn spoken(root: ElementRef<'_>, named: ElementRef<'_>) -> String {
    read::gather(root, |inner| {
        let is_silent = read::hides(inner) || inner.attr("aria-hidden") == Some("true");
        match own_words(inner) {
            _ if is_silent || inner == named => Reading::Instead(String::new()),
            Some(words) => Reading::Instead(format!(" {words} ")),
            None if NOT_INLINE.split_whitespace().any(|name| name == tag(inner)) => Reading::Apart,
            None => Reading::AsItIs,
        }
    })
}

/// What stands for an element in another's name, if not its content.
fn own_words(element: ElementRef<'_>) -> Option<String> {
    let value = match role(element) {
        Some("textbox" | "searchbox" | "spinbutton" | "slider") => read::value(element),
        Some("combobox" | "listbox") => read::chosen_option(element).map(read::text),
        _ => None,
    };
    let attribute = |name| element.attr(name).map(tidy).filter(|words| !words.is_empty());
    let title = || attribute("title").filter(|_| !element.has_children());
    value.or_else(|| attribute("aria-label")).or_else(|| attribute("alt")).or_else(title)
}

fn default_caption(element: ElementRef<'_>) -> Option<&'static str> {
    let is = |kind| read::is_input(element, &[kind]) && element.attr("value").is_none();
    is("submit").then_some("Submit").or(is("reset").then_some("Reset"))
}

fn is_labelable(element: ElementRef<'_>) -> bool {
    ["button", "input", "meter", "output", "progress", "select", "textarea"].contains(&tag(element))
        && element.attr("type") != Some("hidden")
}

pub(super) fn role<'a>(element: ElementRef<'a>) -> Option<&'a str> {
    static IMPLIED: LazyLock<Vec<(Selector, &str)>> = LazyLock::new(|| {
        ROLES
            .iter()
            .filter_map(|&(selector, role)| Some((Selector::parse(selector).ok()?, role)))
            .collect()
    });
    let implied = || IMPLIED.iter().find(|(selector, _)| selector.matches(&element)).map(|it| it.1);
    element.attr("role").and_then(|roles| roles.split_whitespace().next()).or_else(implied)
}
