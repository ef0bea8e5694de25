//! Sweeps of HTTP services.
//!
//! ```text
//! inventory + rules -> endpoints -> layers -> probe -> target
//!                                             ^ records: what earlier answers say exists
//! ```

mod call;
mod configuration;
mod conformance;
mod endpoint;
mod envelope;
mod headers;
mod inventory;
mod layers;
mod media;
mod plan;
mod probe;
mod records;
mod reset;
mod rule;
mod settings;
mod sweep;
mod transport;
mod webhook;

pub use call::Call;
pub use endpoint::Endpoint;
pub use envelope::Envelope;
#[cfg(feature = "mcp")]
pub(crate) use headers::Headers;
pub use inventory::Inventory;
pub use layers::Layer;
pub use probe::Probe;
pub use reset::Reset;
pub use rule::{Role, Rule};
pub use sweep::Sweep;
pub use transport::{Reply, Target};
pub use webhook::Webhook;
