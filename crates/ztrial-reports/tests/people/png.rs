use image::RgbImage;
use ztrial_reports::Png;

use crate::*;

fn draw(png: Png, document: &Document) -> RgbImage {
    image::load_from_memory(&render(png, document).unwrap()).unwrap().into_rgb8()
}

#[test]
fn bars_are_as_long_as_their_counts() {
    let document = document(rows(40, Status::Passed).chain(rows(10, Status::Failed)));
    let chart = draw(Png::new(), &document);
    assert_eq!(chart.dimensions(), (1000, 400));
    let lengths = [112, 153, 194, 235].map(|y| {
        (200..1000).filter(|&x| chart.get_pixel(x, y).0.iter().any(|&part| part < 200)).count()
    });
    assert_eq!(lengths, [774, 194, 0, 0]);
    assert_eq!(draw(Png::new().size(128, 4096).unwrap(), &document).dimensions(), (128, 4096));
    assert!(Png::new().size(127, 400).is_err());
}

#[test]
fn text_that_the_font_lacks_shows_as_a_placeholder() {
    let with = |source: &str| draw(Png::new(), &document([covering([source.into()])]));
    assert!(with("日本") == with("��") && with("日本") != with("  "));
}

#[test]
fn provenance_is_never_lost_silently() {
    let sources = |count: usize| document([covering((0..count).map(|it| it.to_string()))]);
    assert!(draw(Png::new(), &sources(8)).height() > 400);
    assert_eq!(render(Png::new(), &sources(9)), Err(ErrorCode::ImageProvenanceLimit));
    assert!(
        draw(Png::new().shorten(true), &sources(9)).height()
            > draw(Png::new(), &sources(8)).height()
    );
    let long = document([covering(["x".repeat(257)])]);
    assert_eq!(render(Png::new(), &long), Err(ErrorCode::ImageLabelLimit));
    assert!(render(Png::new().shorten(true), &long).is_ok());
}
