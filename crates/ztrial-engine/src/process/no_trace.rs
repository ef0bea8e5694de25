//! Stands in for tracing on the systems that have none. No tracer can be made there.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use super::scratch::Scratch;
use super::trace_setting::{NoTracing, Subject, TraceSetting};
use crate::files::Reader;
use crate::model::{Disturbance, Ending, Evidence, Stretch};

pub(crate) enum Tracer {}
pub(crate) enum Trace {}
pub(super) enum Hook {}

impl Tracer {
    pub(crate) fn new(_: TraceSetting) -> Result<Self, NoTracing> {
        Err(NoTracing::OtherSystem)
    }

    pub(crate) fn trace(&self, _: Subject) -> Arc<Trace> {
        match *self {}
    }

    pub(crate) fn conclude(&self, _: &Trace, _: &Ending) {}

    pub(crate) fn reader(&self) -> &Reader {
        match *self {}
    }

    pub(crate) fn release_orphans(&self, _: &Scratch) {}
}

impl Trace {
    pub(crate) fn evidence(&self) -> Arc<OnceLock<Evidence>> {
        match *self {}
    }

    pub(crate) fn disturbance(&self, _: &Stretch) -> Option<Disturbance> {
        match *self {}
    }
}

impl Hook {
    pub(super) fn attach(trace: &Arc<Trace>, _: &mut Command) -> Self {
        match **trace {}
    }

    pub(super) fn around<T>(&self, _: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        match *self {}
    }
}

pub(super) fn serve_if_called_by(_: &Path) {}
