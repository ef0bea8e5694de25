//! What one element of parsed HTML would show.

use scraper::ElementRef;

use crate::check::Facts;
use crate::query::tidy;

pub(super) fn tag(element: ElementRef<'_>) -> &str {
    element.value().name()
}

/// The element, and then its ancestors.
pub(super) fn ancestry(element: ElementRef<'_>) -> impl Iterator<Item = ElementRef<'_>> {
    std::iter::successors(Some(element), |it| it.parent().and_then(ElementRef::wrap))
}

pub(super) fn is_unread(element: ElementRef<'_>) -> bool {
    ["head", "noscript", "script", "style", "template"].contains(&tag(element))
}

fn is_input(element: ElementRef<'_>, types: &[&str]) -> bool {
    let kind = element.attr("type").unwrap_or_default();
    tag(element) == "input" && types.iter().any(|it| kind.eq_ignore_ascii_case(it))
}

pub(super) fn text(element: ElementRef<'_>) -> String {
    gather(element, |_| None)
}

/// The text that a screen reader would give for the element's content.
pub(super) fn spoken(element: ElementRef<'_>) -> String {
    gather(element, |it| {
        let is_silent = hides(it)
            || it.attr("aria-hidden") == Some("true")
            || ["input", "select", "textarea"].contains(&tag(it));
        if is_silent { Some("") } else { it.attr("aria-label").or(it.attr("alt")) }
    })
}

/// `instead` may give the text that stands for an inner element.
fn gather<'a>(root: ElementRef<'a>, instead: impl Fn(ElementRef<'a>) -> Option<&'a str>) -> String {
    let (mut text, mut waiting) = (String::new(), vec![*root]);
    while let Some(node) = waiting.pop() {
        let Some(element) = ElementRef::wrap(node) else {
            text.push_str(node.value().as_text().map_or("", |it| it));
            continue;
        };
        let is_inner = element.id() != root.id();
        match instead(element).filter(|_| is_inner) {
            Some("") => {}
            Some(words) => text.extend([" ", words, " "]),
            None if is_inner && is_unread(element) => {}
            None if tag(element) == "br" => text.push(' '),
            None if is_input(element, &["button", "reset", "submit"]) => {
                text.extend(element.attr("value"))
            }
            None => waiting.extend(element.children().rev()),
        }
    }
    tidy(&text)
}

fn hides(element: ElementRef<'_>) -> bool {
    let style: String = element.attr("style").unwrap_or_default().split_whitespace().collect();
    let style = style.to_ascii_lowercase();
    let is_closed = |it: ElementRef<'_>, name| tag(it) == name && it.attr("open").is_none();
    let is_folded = ancestry(element).nth(1).is_some_and(|parent| is_closed(parent, "details"));
    element.attr("hidden").is_some()
        || is_unread(element)
        || is_input(element, &["hidden"])
        || is_closed(element, "dialog")
        || (is_folded && tag(element) != "summary")
        || style
            .split(';')
            .any(|rule| rule.starts_with("display:none") || rule.starts_with("visibility:hidden"))
}

pub(super) fn is_visible(element: ElementRef<'_>) -> bool {
    !ancestry(element).any(hides)
}

pub(super) fn describe(element: ElementRef<'_>) -> String {
    let id = element.attr("id").map(|id| format!("#{id}")).unwrap_or_default();
    let text: String = text(element).chars().take(40).collect();
    format!("<{}{id}> {text:?}", tag(element))
}

pub(super) fn facts(element: ElementRef<'_>) -> Facts {
    let is_toggle = is_input(element, &["checkbox", "radio"]);
    let value = match tag(element) {
        "input" => Some(element.attr("value").unwrap_or(if is_toggle { "on" } else { "" }).into()),
        "textarea" => Some(element.text().collect()),
        "select" => {
            let options: Vec<_> =
                element.descendent_elements().filter(|&it| tag(it) == "option").collect();
            let chosen =
                options.iter().rfind(|it| it.attr("selected").is_some()).or(options.first());
            Some(
                chosen
                    .map(|&it| it.attr("value").map_or_else(|| text(it), Into::into))
                    .unwrap_or_default(),
            )
        }
        _ => None,
    };
    let is_control = |it: ElementRef<'_>| {
        ["button", "fieldset", "input", "optgroup", "option", "select", "textarea"]
            .contains(&tag(it))
    };
    let disables = |it: ElementRef<'_>| {
        it.attr("aria-disabled") == Some("true")
            || (it.attr("disabled").is_some()
                && is_control(it)
                && (is_control(element) || tag(it) == "button"))
    };
    Facts {
        text: text(element),
        value,
        attributes: element
            .value()
            .attrs()
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        visible: is_visible(element),
        checked: match is_toggle {
            true => Some(element.attr("checked").is_some()),
            false => element.attr("aria-checked").map(|it| it == "true"),
        },
        enabled: !ancestry(element).any(disables),
    }
}
