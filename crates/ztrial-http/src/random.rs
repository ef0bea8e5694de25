//! Random values that a test chooses.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use ztrial_schema::BoxError;

use crate::lock;

/// A source of values in `[0, 1)`. Closures are one.
pub trait Random: Send + Sync + 'static {
    /// The next value.
    ///
    /// # Errors
    /// There is none.
    fn next_value(&self) -> Result<f64, BoxError>;
}

impl<F: Fn() -> f64 + Send + Sync + 'static> Random for F {
    fn next_value(&self) -> Result<f64, BoxError> {
        Ok(self())
    }
}

/// Gives listed values in order, and then fails. Clones share the position.
///
/// ```
/// let jitter = ztrial_http::SequenceRandom::new([0.25])?;
/// assert_eq!(jitter.draw()?, 0.25);
/// assert!(jitter.draw().is_err());
/// # Ok::<(), ztrial_http::RandomError>(())
/// ```
#[derive(Clone, Debug)]
pub struct SequenceRandom(Arc<Mutex<VecDeque<f64>>>);

/// Why a [`SequenceRandom`] was refused or gave no value.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RandomError {
    /// It has no values, or too many.
    #[error("a random sequence needs 1 to {MAX_VALUES} values")]
    Length,
    /// This value is outside `[0, 1)`.
    #[error("the random value {0} is outside [0, 1)")]
    OutOfRange(f64),
    /// Every value has been drawn.
    #[error("the random sequence is used up")]
    Exhausted,
}

const MAX_VALUES: usize = 1024;

impl SequenceRandom {
    /// A sequence of 1 to 1,024 values.
    ///
    /// # Errors
    /// There are too few or too many, or one is outside `[0, 1)`.
    pub fn new(values: impl IntoIterator<Item = f64>) -> Result<Self, RandomError> {
        let values: VecDeque<f64> =
            values.into_iter().take(MAX_VALUES + 1).map(in_range).collect::<Result<_, _>>()?;
        if !(1..=MAX_VALUES).contains(&values.len()) {
            return Err(RandomError::Length);
        }
        Ok(Self(Arc::new(Mutex::new(values))))
    }

    /// The next value.
    ///
    /// # Errors
    /// None is left.
    pub fn draw(&self) -> Result<f64, RandomError> {
        lock(&self.0).pop_front().ok_or(RandomError::Exhausted)
    }
}

impl Random for SequenceRandom {
    fn next_value(&self) -> Result<f64, BoxError> {
        Ok(self.draw()?)
    }
}

pub(crate) fn in_range(value: f64) -> Result<f64, RandomError> {
    if (0.0..1.0).contains(&value) { Ok(value) } else { Err(RandomError::OutOfRange(value)) }
}
