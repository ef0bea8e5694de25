//! What one element of parsed HTML would show.

use scraper::ElementRef;

use crate::check::Facts;
use crate::text::tidy;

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

pub(super) fn is_input(element: ElementRef<'_>, types: &[&str]) -> bool {
    let kind = element.attr("type").unwrap_or_default();
    tag(element) == "input" && types.iter().any(|it| kind.eq_ignore_ascii_case(it))
}

pub(super) fn text(element: ElementRef<'_>) -> String {
    gather(element, |_| Reading::AsItIs)
}

/// How an inner element adds to a text.
pub(super) enum Reading {
    AsItIs,
    /// With a space on each side.
    Apart,
    Instead(String),
}

pub(super) fn gather<'a>(
    root: ElementRef<'a>,
    reading_of: impl Fn(ElementRef<'a>) -> Reading,
) -> String {
    let mut text = String::new();
    // `None` stands for the space after an element that is set apart.
    let mut waiting = vec![Some(*root)];
    while let Some(next) = waiting.pop() {
        let Some(element) = next.and_then(ElementRef::wrap) else {
            text.push_str(next.map_or(" ", |node| node.value().as_text().map_or("", |it| it)));
            continue;
        };
        let is_inner = element != root;
        let reading = if is_inner { reading_of(element) } else { Reading::AsItIs };
        match reading {
            Reading::Instead(words) => text.push_str(&words),
            _ if is_inner && is_unread(element) => {}
            _ if tag(element) == "br" => text.push(' '),
            _ if is_input(element, &["button", "reset", "submit"]) => {
                text.extend(element.attr("value"));
            }
            Reading::Apart => {
                text.push(' ');
                waiting.push(None);
                waiting.extend(element.children().rev().map(Some));
            }
            Reading::AsItIs => waiting.extend(element.children().rev().map(Some)),
        }
    }
    tidy(&text)
}

pub(super) fn hides(element: ElementRef<'_>) -> bool {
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

pub(super) fn chosen_option(select: ElementRef<'_>) -> Option<ElementRef<'_>> {
    let options = || select.descendent_elements().filter(|&inner| tag(inner) == "option");
    let selected = options().filter(|option| option.attr("selected").is_some()).last();
    selected.or_else(|| options().next())
}

pub(super) fn value(element: ElementRef<'_>) -> Option<String> {
    let value_of =
        |option: ElementRef<'_>| option.attr("value").map_or_else(|| text(option), Into::into);
    match tag(element) {
        "input" if is_toggle(element) => Some(element.attr("value").unwrap_or("on").into()),
        "input" => Some(element.attr("value").unwrap_or_default().into()),
        "textarea" => Some(element.text().collect()),
        "select" => Some(chosen_option(element).map(value_of).unwrap_or_default()),
        _ => None,
    }
}

fn is_toggle(element: ElementRef<'_>) -> bool {
    is_input(element, &["checkbox", "radio"])
}

pub(super) fn facts(element: ElementRef<'_>) -> Facts {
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
        value: value(element),
        attributes: element
            .value()
            .attrs()
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        visible: is_visible(element),
        checked: match is_toggle(element) {
            true => Some(element.attr("checked").is_some()),
            false => element.attr("aria-checked").map(|it| it == "true"),
        },
        enabled: !ancestry(element).any(disables),
        focused: element.attr("autofocus").is_some(),
    }
}
