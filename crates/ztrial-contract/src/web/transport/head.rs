//! Sees what a server sends after the head of its answer.

use bytes::Bytes;
use http::Request;
use http::header::HOST;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::reply::{Bounds, Silence, broken};
use super::{Target, Transport};

impl Target {
    /// How many bytes follow the head of the answer to a request without a body. A client reads none
    /// after a HEAD, so this speaks HTTP by hand, and gives `None` over HTTPS.
    pub(in crate::web) async fn bytes_after_head(
        &self,
        request: Request<Bytes>,
        bounds: Bounds,
    ) -> Result<Option<usize>, Silence> {
        let url = match &self.0 {
            Transport::InProcess(_) => {
                return Ok(Some(self.send(request, bounds).await?.body().len()));
            }
            Transport::Network(url, _) if url.scheme() == "http" => url,
            Transport::Network(..) => return Ok(None),
        };
        let mut head =
            format!("{} {} HTTP/1.1\r\nconnection: close\r\n", request.method(), request.uri())
                .into_bytes();
        if !request.headers().contains_key(HOST) {
            head.extend(format!("host: {}\r\n", url.authority()).bytes());
        }
        for (name, value) in request.headers() {
            head.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
        }
        let mut answer = Vec::new();
        let exchange = async {
            let address = (self.host().unwrap_or_default(), url.port().unwrap_or(80));
            let mut stream = tokio::net::TcpStream::connect(address).await?;
            stream.write_all(&[&head[..], b"\r\n"].concat()).await?;
            stream.take(bounds.bytes as u64).read_to_end(&mut answer).await
        };
        // A server that keeps the connection open has still said all that it will.
        let ended = tokio::time::timeout(bounds.time, exchange).await;
        match (answer.windows(4).position(|bytes| bytes == b"\r\n\r\n"), ended) {
            (Some(end), _) => Ok(Some(answer.len() - end - 4)),
            (None, Ok(Err(error))) => Err(broken(error)),
            (None, _) => Err(bounds.late()),
        }
    }
}
