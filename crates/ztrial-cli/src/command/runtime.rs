//! The runtime of the commands whose crates are asynchronous.

use tokio::runtime::{Builder, Runtime};

use crate::error::{Doing, Fault};

pub(super) fn runtime() -> Result<Runtime, Fault> {
    Builder::new_current_thread().enable_all().build().doing("start a runtime")
}
