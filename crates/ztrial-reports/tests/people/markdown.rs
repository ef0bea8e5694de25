use pulldown_cmark::{Event, Options, Parser, Tag};
use ztrial_schema::TestError;

use crate::*;

fn markdown(document: &Document) -> String {
    let rendered = Exporters::new().render(document, "markdown", &ReportOptions::new()).unwrap();
    String::from_utf8(rendered.bytes().to_vec()).unwrap()
}

#[test]
fn names_and_errors_stay_text() {
    let error = TestError::new("Panic", "```\r# x\n\n<b>@all</b>");
    let page =
        markdown(&document(hostile(Status::Failed).map(|row| row.with_error(error.clone()))));
    let (mut names, mut text) = (Vec::new(), String::new());
    for event in Parser::new_ext(&page, Options::all()) {
        match event {
            Event::Code(name) => names.push(name.into_string()),
            Event::Text(part) => text += &part,
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => {
                panic!("{page}")
            }
            _ => {}
        }
    }
    assert_eq!(names, HOSTILE);
    assert_eq!(text.matches("Panic: ```\n# x\n\n<b>@all</b>\n").count(), HOSTILE.len());
    assert!(page.starts_with("## 9 of 9 tests failed\n"));
}

#[test]
fn a_huge_run_fits_a_job_summary() {
    let error = TestError::new("Panic", "x".repeat(8000));
    let failures = rows(500, Status::Failed).map(|row| row.with_error(error.clone()));
    let page = markdown(&document(rows(5000, Status::Passed).chain(failures)));
    assert!(page.len() < 1 << 20);
    assert!(page.contains(&format!("- and {} more", 500 - page.matches("failed-").count())));
}
