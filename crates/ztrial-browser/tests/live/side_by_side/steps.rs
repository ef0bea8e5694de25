//! The verbs of the corpus, as calls of this crate. `playwright.mjs` has their counterparts.

use std::time::{Duration, Instant};

use ztrial_browser::{
    Action, Answer, Button, Handler, Locator, Page, Stub, Text, containing, matching,
};

use crate::Outcome;

pub(super) struct Run {
    pub(super) first_page: Page,
    pub(super) page: Page,
}

/// `whole`, `~part` or `/pattern/`.
fn text(spec: &str) -> Text {
    let pattern = spec.strip_prefix('/').and_then(|rest| rest.strip_suffix('/'));
    spec.strip_prefix('~').map(containing).or(pattern.map(matching)).unwrap_or(spec.into())
}

/// A page and a locator have the same finders, and no trait for them.
macro_rules! find_in {
    ($scope:expr, $kind:expr, $value:expr) => {
        match $kind {
            "css" | "frame" => $scope.css($value),
            "text" => $scope.text(text($value)),
            "role" => $scope.role($value),
            "label" => $scope.label(text($value)),
            "test_id" => $scope.test_id($value),
            other => panic!("unknown locator part: {other}"),
        }
    };
}

/// The same for a locator and its negation.
macro_rules! assert_on {
    ($subject:expr, $verb:expr, $arguments:expr) => {
        match ($verb, $arguments) {
            ("expect_text", [spec]) => $subject.expect_text(text(spec)),
            ("expect_texts", specs) => $subject.expect_texts(specs.iter().map(|spec| text(spec))),
            ("expect_value", [spec]) => $subject.expect_value(text(spec)),
            ("expect_attribute", [name, spec]) => $subject.expect_attribute(name, text(spec)),
            ("expect_count", [count]) => $subject.expect_count(count.parse().unwrap()),
            ("expect_visible", []) => $subject.expect_visible(),
            ("expect_hidden", []) => $subject.expect_hidden(),
            ("expect_checked", [is]) => $subject.expect_checked(is.parse().unwrap()),
            ("expect_enabled", [is]) => $subject.expect_enabled(is.parse().unwrap()),
            ("expect_focused", []) => $subject.expect_focused(),
            other => panic!("unknown step: {other:?}"),
        }
    };
}

fn ensure<T: PartialEq<U> + std::fmt::Debug, U>(found: T, wanted: U) -> Outcome {
    if found == wanted { Ok(()) } else { Err(format!("it is {found:?}").into()) }
}

impl Run {
    pub(super) async fn step(&mut self, step: &[&str], limit: Duration) -> Outcome {
        let page = self.page.clone();
        let number = |word: &str| word.parse::<u16>().unwrap();
        match *step {
            ["goto_status", url, status] => {
                ensure(page.goto(url).response().timeout(limit).await?.status(), number(status))?;
            }
            ["evaluate", code] => {
                let run = "async (code) => void (await (0, eval)(code))";
                page.evaluate_with::<()>(run, code).timeout(limit).await?;
            }
            ["expect_page_error", part] => {
                let started = Instant::now();
                while !page.errors()?.iter().any(|error| error.contains(part)) {
                    ensure(started.elapsed() < limit, true)?;
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
            }
            ["accept_dialogs"] => page.on_dialog(|_| Answer::Accept),
            ["to_first_page"] => self.page = self.first_page.clone(),
            ["click_for_popup", locator] => {
                self.page = self.click_for(page.wait_for_popup(), locator, limit).await?;
            }
            ["click_for_download", locator, name, content] => {
                let download = self.click_for(page.wait_for_download(), locator, limit).await?;
                ensure(download.name(), name)?;
                ensure(std::fs::read_to_string(download.path())?, content)?;
            }
            ["click_for_request", locator, glob, method] => {
                let request = self.click_for(page.wait_for_request(glob), locator, limit).await?;
                ensure(request.method(), method)?;
            }
            ["click_for_response", locator, glob, status] => {
                let response = self.click_for(page.wait_for_response(glob), locator, limit).await?;
                ensure(response.status(), number(status))?;
            }
            _ => self.on_page(step).timeout(limit).await?,
        }
        Ok(())
    }

    async fn click_for<T: Send + 'static>(
        &self,
        caused: Action<T>,
        locator: &str,
        limit: Duration,
    ) -> Result<T, ztrial_browser::Error> {
        self.locate(locator).click().timeout(limit).await?;
        caused.timeout(limit).await
    }

    fn on_page(&self, step: &[&str]) -> Action {
        let (page, number) = (&self.page, |word: &str| word.parse::<i32>().unwrap());
        match *step {
            ["goto", url] => page.goto(url),
            ["reload"] => page.reload(),
            ["go_back"] => page.go_back(),
            ["expect_title", spec] => page.expect_title(text(spec)),
            ["expect_url", spec] => page.expect_url(text(spec)),
            ["not_expect_title", spec] => page.not().expect_title(text(spec)),
            ["not_expect_url", spec] => page.not().expect_url(text(spec)),
            ["key_press", keys] => page.keyboard().press(keys),
            ["key_down", key] => page.keyboard().down(key),
            ["key_up", key] => page.keyboard().up(key),
            ["key_type", typed] => page.keyboard().type_text(typed),
            ["mouse_move", x, y] => page.mouse().move_to(number(x), number(y)),
            ["mouse_down"] => page.mouse().down(Button::Left),
            ["mouse_up"] => page.mouse().up(Button::Left),
            ["mouse_wheel", x, y] => page.mouse().wheel(number(x), number(y)),
            ["stub", glob, status, kind, body] => {
                page.route(glob, Stub::new(kind, body).with_status(status.parse().unwrap()))
            }
            ["abort", glob] => page.route(glob, Handler::fail()),
            ["add_header", glob, name, value] => {
                let (name, value) = (name.to_owned(), value.to_owned());
                page.route(glob, Handler::change(move |request| request.with_header(&name, &value)))
            }
            ["extra_header", name, value] => page.set_headers([(name, value)]),
            ["offline", is_offline] => page.set_offline(is_offline.parse().unwrap()),
            _ => self.on_element(step[0], &self.locate(step[1]), &step[2..]),
        }
    }

    fn on_element(&self, verb: &str, element: &Locator, arguments: &[&str]) -> Action {
        match (verb, arguments) {
            ("click", []) => element.click(),
            ("double_click", []) => element.double_click(),
            ("right_click", []) => element.right_click(),
            ("hover", []) => element.hover(),
            ("check", []) => element.check(),
            ("uncheck", []) => element.uncheck(),
            ("focus", []) => element.focus(),
            ("fill", [value]) => element.fill(*value),
            ("press", [keys]) => element.press(keys),
            ("select", [option]) => element.select(option),
            ("drag_to", [target]) => element.drag_to(&self.locate(target)),
            _ => match verb.strip_prefix("not_") {
                Some(verb) => assert_on!(element.not(), verb, arguments),
                None => assert_on!(element, verb, arguments),
            },
        }
    }

    /// Parts such as `role=button`, with ` >> ` between them.
    fn locate(&self, locator: &str) -> Locator {
        let mut parts =
            locator.split(" >> ").map(|part| part.split_once('=').unwrap_or((part, "")));
        let (kind, value) = parts.next().unwrap();
        parts.fold(find_in!(self.page, kind, value), |scope, (kind, value)| match kind {
            "named" => scope.named(text(value)),
            "with_text" => scope.with_text(text(value)),
            "nth" => scope.nth(value.parse().unwrap()),
            "last" => scope.last(),
            _ => find_in!(scope, kind, value),
        })
    }
}
