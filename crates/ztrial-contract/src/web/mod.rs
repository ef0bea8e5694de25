//! Sweeps of HTTP services.
//!
//! ```text
//! inventory + rules -> endpoints -> layers -> probe -> target
//! ```

mod call;
mod configuration;
mod endpoint;
mod envelope;
mod headers;
mod inventory;
mod layers;
mod probe;
mod reset;
mod rule;
mod schema;
mod sweep;
mod target;
mod webhook;

pub use call::Call;
pub use endpoint::Endpoint;
pub use envelope::Envelope;
pub use inventory::Inventory;
pub use layers::Layer;
pub use probe::Probe;
pub use reset::Reset;
pub use rule::{Role, Rule};
pub use schema::Fixture;
pub use sweep::Sweep;
pub use target::{Reply, Target};
pub use webhook::Webhook;
