//! What a context pretends to be.

/// A screen, and the browser on it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Device {
    /// The page's width, in CSS pixels.
    pub width: u32,
    /// The page's height, in CSS pixels.
    pub height: u32,
    /// How many of the screen's pixels make one CSS pixel.
    pub scale: f64,
    /// Whether it has a touch screen, and lays pages out as phones do.
    pub is_mobile: bool,
    /// The `User-Agent`, if it is not the browser's own.
    pub user_agent: Option<String>,
}

impl Device {
    /// A desktop's window of this size.
    pub fn new(width: u32, height: u32) -> Self {
        Self { width, height, scale: 1.0, is_mobile: false, user_agent: None }
    }

    /// An Android phone of 412 by 839.
    pub fn phone() -> Self {
        Self::new(412, 839).scale(2.625).mobile().user_agent(android("Mobile Safari"))
    }

    /// An Android tablet of 800 by 1280.
    pub fn tablet() -> Self {
        Self::new(800, 1280).scale(2.0).mobile().user_agent(android("Safari"))
    }

    /// Sets `devicePixelRatio`, from 0.1 to 10.
    pub fn scale(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    /// Gives it a touch screen, and has it obey `<meta name=viewport>`.
    pub fn mobile(self) -> Self {
        Self { is_mobile: true, ..self }
    }

    /// Sets the `User-Agent`.
    pub fn user_agent(self, user_agent: impl Into<String>) -> Self {
        Self { user_agent: Some(user_agent.into()), ..self }
    }
}

fn android(product: &str) -> String {
    format!(
        "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) \
         Chrome/150.0.0.0 {product}/537.36"
    )
}

/// What `prefers-color-scheme` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorScheme {
    /// `light`.
    Light,
    /// `dark`.
    Dark,
}

/// What every page of a context is to be like. `None` leaves the browser's own setting.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// The screen.
    pub device: Device,
    /// A language tag, such as `de-CH`.
    pub locale: Option<String>,
    /// An IANA name, such as `Europe/Zurich`.
    pub time_zone: Option<String>,
    /// The preferred colours.
    pub color_scheme: Option<ColorScheme>,
}
