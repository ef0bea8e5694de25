//! Pixels to draw on.

use std::io::Write;

use super::Colour;

pub(super) struct Image {
    width: u32,
    height: u32,
    /// Row by row, from the top.
    pixels: Vec<Colour>,
}

impl Image {
    pub(super) fn white(width: u32, height: u32) -> Self {
        Self { width, height, pixels: vec![[255; 3]; width as usize * height as usize] }
    }

    /// Covers `share` of a pixel, from 0 to 1, with `colour`. A pixel outside the image is left out.
    pub(super) fn blend(&mut self, x: i64, y: i64, colour: Colour, share: f32) {
        let (width, height) = (i64::from(self.width), i64::from(self.height));
        if !(0..width).contains(&x) || !(0..height).contains(&y) {
            return;
        }
        let pixel = &mut self.pixels[(y * width + x) as usize];
        for (old, new) in pixel.iter_mut().zip(colour) {
            *old = (f32::from(*old) + (f32::from(new) - f32::from(*old)) * share.min(1.0)) as u8;
        }
    }

    pub(super) fn write_png(&self, out: &mut dyn Write) -> Result<(), png::EncodingError> {
        let mut encoder = png::Encoder::new(out, self.width, self.height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()
    }
}
