//! The picture that a screenshot is expected to be.

use std::io;
use std::path::{Path, PathBuf};

use super::locator::Locator;
use crate::error::{ErrorKind, Result};

pub(super) const UPDATE_VARIABLE: &str = "ZTRIAL_UPDATE_BASELINES";

/// A PNG file for [`Page::expect_screenshot`](crate::Page::expect_screenshot), and how closely it
/// must be met. A path alone is one too.
///
/// Browsers and systems draw differently, so each has a file of its own: on Chromium under Linux,
/// `shots/home.png` stands for `shots/home-chromium-linux.png`. A file is written only while
/// `ZTRIAL_UPDATE_BASELINES=1` is set.
#[derive(Clone, Debug)]
#[must_use]
pub struct Baseline {
    path: PathBuf,
    pub(super) tolerance: f64,
    pub(super) color_tolerance: u8,
    pub(super) masks: Vec<Locator>,
    pub(super) is_full_page: bool,
}

impl Baseline {
    /// The file at `path`, from the package's directory. Every pixel must be like it.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { path, tolerance: 0.0, color_tolerance: 8, masks: Vec::new(), is_full_page: false }
    }

    /// Lets this share of the pixels differ, from 0 to below 1.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets how far red, green or blue may be off, out of 255, before a pixel differs. The default
    /// is 8.
    pub fn color_tolerance(self, color_tolerance: u8) -> Self {
        Self { color_tolerance, ..self }
    }

    /// Paints over every element that `locator` finds, such as a clock.
    pub fn mask(mut self, locator: Locator) -> Self {
        self.masks.push(locator);
        self
    }

    /// Takes the whole of a page, and not only its viewport.
    pub fn full_page(self) -> Self {
        Self { is_full_page: true, ..self }
    }

    /// Refuses a comparison that could not fail.
    pub(super) fn validate(&self) -> Result {
        if !(0.0..1.0).contains(&self.tolerance) || self.color_tolerance == u8::MAX {
            return Err(ErrorKind::InvalidInput.because(
                "a baseline's tolerance must be from 0 to below 1, and its colour tolerance below 255",
            ));
        }
        Ok(())
    }

    /// `runtime` is a browser and its version.
    pub(super) fn file_for(&self, runtime: &str) -> PathBuf {
        let browser: String = runtime.chars().take_while(char::is_ascii_alphanumeric).collect();
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.strip_suffix(".png").unwrap_or(&name);
        self.path.with_file_name(format!("{stem}-{browser}-{}.png", std::env::consts::OS))
    }
}

impl<P: AsRef<Path>> From<P> for Baseline {
    fn from(path: P) -> Self {
        Self::new(path.as_ref())
    }
}

pub(super) fn is_updating() -> bool {
    std::env::var_os(UPDATE_VARIABLE).is_some_and(|value| value == "1")
}

/// `None` if there is no such file yet.
pub(super) fn read(file: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(file) {
        Ok(png) => Ok(Some(png)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(ErrorKind::InvalidInput
            .because(format!("cannot read the baseline {}: {error}", file.display()))),
    }
}

pub(super) fn write(file: &Path, png: &[u8]) -> Result {
    let made = file.parent().map_or(Ok(()), std::fs::create_dir_all);
    made.and_then(|()| std::fs::write(file, png)).map_err(|error| {
        ErrorKind::Capture.because(format!("cannot write the baseline {}: {error}", file.display()))
    })
}
