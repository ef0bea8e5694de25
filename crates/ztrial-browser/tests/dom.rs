//! Queries and assertions with no browser.

use ztrial_browser::dom::Dom;
use ztrial_browser::{ErrorKind, containing};

#[macro_use]
#[path = "live/sample.rs"]
mod sample;

#[test]
fn the_sample_reads_as_it_does_in_browsers() -> Result<(), ztrial_browser::Error> {
    let page = Dom::parse(sample::HTML);
    check_sample!(page,);
    Ok(())
}

#[test]
fn a_miss_says_what_it_saw_and_that_no_script_ran() {
    let page = Dom::parse("<p id=a>old</p><p>new</p><script>a.textContent = 'new'</script>");
    let (miss, line) = (page.css("#a").expect_text("new").unwrap_err(), line!());
    let words = r##"expected css("#a") to have text "new", but its text is "old"; the page has scripts, and `dom` runs none"##;
    assert!(miss.to_string().starts_with(words), "{miss}");
    assert_eq!(miss.location().unwrap().line(), line);
    let misses = [
        page.css("p").read_text().map(drop),
        page.css("i").read_text().map(drop),
        page.css("p >").count().map(drop),
        page.css("p").expect_count(1),
        page.css("#a").expect_hidden(),
        page.css("#a").expect_checked(false),
        page.css("#a").expect_enabled(false),
        page.css("#a").expect_attribute("class", containing("")),
        page.css("#a").expect_value(""),
        page.css("i").expect_visible(),
        page.expect_title(""),
        page.css("p").expect_texts(["old"]),
        page.css("#a").not().expect_text("old"),
        page.css("i").not().expect_text("old"),
        page.css("i").not().expect_hidden(),
        page.css("#a").not().expect_checked(true),
    ];
    let kinds = misses.map(|miss| miss.unwrap_err().kind());
    assert_eq!(kinds[..3], [ErrorKind::Ambiguous, ErrorKind::NotFound, ErrorKind::InvalidInput]);
    assert_eq!(kinds[3..], [ErrorKind::Mismatch; 13]);
}

#[test]
fn a_search_inside_a_frame_is_refused() {
    let page = Dom::parse("<iframe srcdoc='<p class=error>'></iframe>");
    let inside = page.css("iframe").css(".error");
    assert_eq!(inside.expect_hidden().unwrap_err().kind(), ErrorKind::Unsupported);
}
