//! The checks that a sweep makes of each endpoint.

mod auth;
mod contract;
mod csrf;
mod fuzz;
mod layer;
mod rate_limit;
mod zeruxjs;

pub use self::layer::Layer;
pub(super) use self::zeruxjs::NO_SUCH_PATH;

/// In running order. `fuzz` is last, since it would use up the allowance that `rate-limit` counts.
pub(super) fn built_in() -> Vec<Box<dyn Layer>> {
    vec![
        Box::new(contract::Contract),
        Box::new(auth::Auth),
        Box::new(rate_limit::RateLimit),
        Box::new(csrf::Csrf),
        Box::new(zeruxjs::ZeruxJs),
        Box::new(fuzz::Fuzz),
    ]
}
