//! Holds a scripted conversation on a connection that has become a WebSocket.

use std::future::pending;
use std::pin::pin;

use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error as SocketError, Message};

use crate::engine::Talk;
use crate::script::{MessageKind, Turn};
use crate::{Error, io};

/// The connection has ended, or should.
struct Over;

struct Player<'a> {
    socket: WebSocketStream<TokioIo<Upgraded>>,
    talk: &'a Talk,
}

pub(super) async fn converse(upgrade: OnUpgrade, talk: &Talk) {
    let Ok(upgraded) = upgrade.await else { return };
    let largest = Some(talk.engine.limits().body_bytes);
    let config = WebSocketConfig::default().max_message_size(largest).max_frame_size(largest);
    let stream = TokioIo::new(upgraded);
    let socket = WebSocketStream::from_raw_socket(stream, Role::Server, Some(config)).await;
    let mut player = Player { socket, talk };
    tokio::select! {
        Err(Over) = player.play() => {}
        () = io::sleep_until(talk.engine.expires) => player.ran_into(&talk.engine.closed_error()),
    }
}

impl Player<'_> {
    /// It only ends with the connection.
    async fn play(&mut self) -> Result<(), Over> {
        for turn in &self.talk.conversation.turns {
            match turn {
                Turn::SendText(text) => self.send(Message::text(text)).await,
                Turn::SendBinary(data) => self.send(Message::Binary(data.clone())).await,
                Turn::Hear(count) => {
                    while self.talk.heard() < *count {
                        self.hear_next().await?;
                    }
                }
                Turn::Wait(delay) => self.listen_until(self.talk.engine.sleep(*delay)).await?,
                Turn::Close { code, reason } => self.close((*code).into(), reason).await,
                Turn::Cut => return Err(Over),
            }
        }
        self.listen_until(pending()).await
    }

    /// A client that has left may have sent messages first, and reading finds both out.
    async fn send(&mut self, message: Message) {
        let _ = self.socket.send(message).await;
    }

    async fn close(&mut self, code: CloseCode, reason: &str) {
        self.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
    }

    async fn listen_until(
        &mut self,
        end: impl Future<Output = Result<(), Error>>,
    ) -> Result<(), Over> {
        let mut end = pin!(end);
        loop {
            tokio::select! {
                biased;
                next = self.socket.next() => self.hear(next).await?,
                ended = &mut end => {
                    return ended.map_err(|error| {
                        self.talk.engine.ledger().record_fault(&error);
                        Over
                    });
                }
            }
        }
    }

    async fn hear_next(&mut self) -> Result<(), Over> {
        let next = self.socket.next().await;
        self.hear(next).await
    }

    async fn hear(&mut self, next: Option<Result<Message, SocketError>>) -> Result<(), Over> {
        let judged = match next.ok_or(Over)? {
            Ok(Message::Text(text)) => self.talk.hear(MessageKind::Text, text.into()),
            Ok(Message::Binary(data)) => self.talk.hear(MessageKind::Binary, data),
            // tungstenite answers pings and close frames.
            Ok(_) => Ok(()),
            Err(SocketError::Capacity(_)) => {
                self.ran_into(&self.talk.engine.limits().body_too_large());
                self.close(CloseCode::Size, "HTTP fake request rejected").await;
                return Err(Over);
            }
            Err(
                SocketError::Io(_)
                | SocketError::ConnectionClosed
                | SocketError::AlreadyClosed
                | SocketError::Protocol(ProtocolError::ResetWithoutClosingHandshake),
            ) => return Err(Over),
            Err(error) => Err(self.talk.fail(&format!("got what it cannot read: {error}"))),
        };
        if let Err(error) = judged {
            self.close(CloseCode::Policy, error.code().as_str()).await;
            return Err(Over);
        }
        Ok(())
    }

    fn ran_into(&self, limit: &Error) {
        let engine = &self.talk.engine;
        engine.ledger().record_limit(limit, "a WebSocket", engine.limits());
    }
}
