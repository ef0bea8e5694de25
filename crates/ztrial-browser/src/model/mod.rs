//! Plain data that pages and drivers both speak of. Nothing here talks to a browser.

pub(crate) mod device;
pub(crate) mod dialog;
pub(crate) mod input;
pub(crate) mod keys;
pub(crate) mod network;
pub(crate) mod storage;
