//! Compares two PNG images.

use std::io::Cursor;

use image::{ImageFormat, ImageResult, Rgb, RgbImage};

const MARK: Rgb<u8> = Rgb([255, 0, 0]);

pub(crate) struct Comparison {
    expected: RgbImage,
    actual: RgbImage,
    /// How far a channel may be off, out of 255, before its pixel differs.
    color_tolerance: u8,
}

impl Comparison {
    pub(crate) fn new(expected: &[u8], actual: &[u8], color_tolerance: u8) -> ImageResult<Self> {
        let decode = |png| image::load_from_memory_with_format(png, ImageFormat::Png);
        let (expected, actual) = (decode(expected)?.into_rgb8(), decode(actual)?.into_rgb8());
        Ok(Self { expected, actual, color_tolerance })
    }

    /// How the images differ, unless they do so in at most the share `tolerance` of their pixels.
    pub(crate) fn difference(&self, tolerance: f64) -> Option<String> {
        let (width, height) = self.actual.dimensions();
        let (wanted_width, wanted_height) = self.expected.dimensions();
        if (width, height) != (wanted_width, wanted_height) {
            return Some(format!(
                "it is {width} by {height}, not {wanted_width} by {wanted_height}"
            ));
        }
        let pairs = self.expected.pixels().zip(self.actual.pixels());
        let differing =
            pairs.filter(|(expected, actual)| !self.are_alike(expected, actual)).count();
        let share = differing as f64 / (f64::from(width) * f64::from(height));
        (share > tolerance).then(|| format!("{differing} pixels differ ({:.3}%)", share * 100.0))
    }

    /// A PNG image of the baseline, faded, with each pixel that differs in red.
    pub(crate) fn picture(&self) -> ImageResult<Vec<u8>> {
        let width = self.expected.width().max(self.actual.width());
        let height = self.expected.height().max(self.actual.height());
        let picture = RgbImage::from_fn(width, height, |x, y| {
            match (self.expected.get_pixel_checked(x, y), self.actual.get_pixel_checked(x, y)) {
                (Some(expected), Some(actual)) if self.are_alike(expected, actual) => {
                    Rgb(expected.0.map(|channel| 255 - (255 - channel) / 5))
                }
                _ => MARK,
            }
        });
        let mut png = Cursor::new(Vec::new());
        picture.write_to(&mut png, ImageFormat::Png)?;
        Ok(png.into_inner())
    }

    fn are_alike(&self, one: &Rgb<u8>, other: &Rgb<u8>) -> bool {
        let is_near =
            |channel: usize| one.0[channel].abs_diff(other.0[channel]) <= self.color_tolerance;
        is_near(0) && is_near(1) && is_near(2)
    }
}
