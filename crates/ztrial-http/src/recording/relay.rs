//! Passes an event stream on to the client as it comes, and onto the tape.

use std::sync::Arc;

use bytes::Bytes;
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use ztrial_schema::BoxError;

use super::tape::{Delivery, Tape};
use crate::body::Source;
use crate::rehome::Rehoming;

pub(super) struct Relay {
    pub(super) upstream: reqwest::Response,
    pub(super) tape: Arc<Tape>,
    /// That of its exchange on the tape.
    pub(super) place: usize,
    pub(super) rehoming: Rehoming,
    /// It is held back, since it may end within a link. No client acts on half a line.
    pub(super) unfinished_line: Vec<u8>,
}

impl Relay {
    pub(super) fn into_source(self) -> Source {
        let frames = futures_util::stream::try_unfold(self, async |mut relay| {
            let lines = relay.next_lines().await?;
            Ok::<_, BoxError>(lines.map(|lines| (Frame::data(relay.rehoming.body(&lines)), relay)))
        });
        Source::delegated(StreamBody::new(frames).boxed_unsync())
    }

    async fn next_lines(&mut self) -> Result<Option<Bytes>, BoxError> {
        let end_as = |delivery| self.tape.update(self.place, |it| it.delivery = delivery);
        loop {
            let chunk = self.upstream.chunk().await.inspect_err(|_| end_as(Delivery::CutStream));
            let Some(chunk) = chunk.map_err(reqwest::Error::without_url)? else {
                end_as(Delivery::EndedStream);
                let rest = std::mem::take(&mut self.unfinished_line);
                return Ok((!rest.is_empty()).then(|| rest.into()));
            };
            self.tape.make_room(chunk.len())?;
            self.tape.update(self.place, |it| it.response.body_mut().extend_from_slice(&chunk));
            let Some(last_break) = memchr::memrchr2(b'\n', b'\r', &chunk) else {
                self.unfinished_line.extend_from_slice(&chunk);
                continue;
            };
            let (ending, next) = chunk.split_at(last_break + 1);
            let start = std::mem::replace(&mut self.unfinished_line, next.to_vec());
            return Ok(Some([&start, ending].concat().into()));
        }
    }
}
