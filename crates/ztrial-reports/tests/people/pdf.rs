use ztrial_reports::{Font, Pdf};
use ztrial_schema::TestError;

use crate::*;

fn text(pdf: Pdf, document: &Document) -> String {
    through(&["pdftotext", "-layout", "-", "-"], &render(pdf, document).unwrap())
}

#[test]
fn totals_come_first_then_failures_and_all_text_can_be_selected() {
    let failure = TestResult::new("long ".repeat(40) + "end", Status::Failed)
        .with_reason("timeout".to_owned())
        .with_error(TestError::new("Panic", "left: 1\nright: 2"));
    let document = document(hostile(Status::Passed).chain([covering(["app.js".into()]), failure]));
    let text = text(Pdf::new(), &document);
    let first = ["Ztrial results schema v1", "10 passed / 1 failed / 0 skipped / 0 unavailable"];
    let then = ["1500 ms; 11 test results", "#11", "long end", "timeout", "right: 2", "#1 "];
    let last = [
        "��� �",
        "app.js | uninstrumented",
        "v8-ranges | node:20",
        "hash: not instrumented",
        "Page 1 of 1",
    ];
    // pdftotext takes words of one letter for letter-spacing.
    let text = text.replace("a|b", "a | b");
    [&first[..], &then, &HOSTILE[..8], &last].concat().iter().fold(&*text, |rest, expected| {
        rest.split_once(expected).unwrap_or_else(|| panic!("{expected:?} is not next in {text}")).1
    });
    let about = through(&["pdfinfo", "-"], &render(Pdf::new(), &document).unwrap());
    assert!(
        ["Ztrial result summary", "ztrial", "(A4)"].iter().all(|it| about.contains(it)),
        "{about}"
    );
}

#[test]
fn a_long_report_is_an_error_or_loses_only_passes() {
    let long = document(rows(1500, Status::Passed).chain(rows(3, Status::Failed)));
    assert_eq!(render(Pdf::new(), &long), Err(ErrorCode::PageLimit));
    let short = || Pdf::new().max_pages(2).unwrap().shorten(true);
    let shortened = text(short(), &long);
    let left_out = 1500 - shortened.matches("passed-").count();
    assert_eq!(shortened.matches(&format!("{left_out} passed tests are left out")).count(), 2);
    assert!(shortened.contains("Page 2 of 2") && shortened.contains("failed-2."));

    let red = text(short(), &document(rows(5, Status::Passed).chain(rows(400, Status::Failed))));
    assert_eq!((red.matches("failed-").count(), red.matches("passed-").count()), (400, 0));
    assert!(red.contains("5 passed tests are left out"));
    assert!(Pdf::new().max_pages(0).is_err());
}

#[test]
fn a_font_file_replaces_the_embedded_font() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(Font::from_file(&file).unwrap_err().code(), ErrorCode::InvalidFont);
    std::fs::write(&file, dejavu::serif::regular()).unwrap();
    let document = document([TestResult::new("שלום", Status::Passed)]);
    // Of the two, only the embedded font has Hebrew.
    assert!(text(Pdf::new().font(Font::from_file(&file).unwrap()), &document).contains("����"));
    assert!(!text(Pdf::new(), &document).contains('�'));
}

#[test]
fn only_the_glyphs_in_use_are_embedded() {
    let pdf = render(Pdf::new(), &document(hostile(Status::Failed))).unwrap();
    // The whole font takes 370 KiB.
    assert!(pdf.len() < 30 << 10, "{} bytes", pdf.len());
    let fonts = through(&["pdffonts", "-"], &pdf);
    assert!(fonts.contains("yes yes yes"), "it should be embedded, a subset and Unicode: {fonts}");
}
