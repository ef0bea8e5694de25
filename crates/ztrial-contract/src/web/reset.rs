//! Gives a service's rate limiter its allowance back.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::Request;

use super::transport::{Bounds, Silence, Streaming, Target};

const TIME: Duration = Duration::from_secs(10);

/// How to clear a service's rate limiter. It has 10 s, and its failure fails the check that needed it.
#[derive(Clone)]
pub struct Reset(Way);

#[derive(Clone)]
enum Way {
    Post { path: String, token: Option<String> },
    Call(Arc<dyn Fn() -> BoxFuture<'static, Result<(), String>> + Send + Sync>),
}

impl Reset {
    /// Posts to `path` under the base URL, with `token` as `X-Test-Reset-Token`, and expects a 2xx.
    pub fn post(path: &str, token: Option<&str>) -> Self {
        let path = format!("/{}", path.trim_start_matches('/'));
        Self(Way::Post { path, token: token.map(String::from) })
    }

    /// Calls a function, which suits a service in this process.
    pub fn with<F, E>(reset: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: fmt::Display,
    {
        Self(Way::Call(Arc::new(move || {
            reset().map(|done| done.map_err(|it| it.to_string())).boxed()
        })))
    }

    pub(super) async fn run(&self, target: &Target, base_path: &str) -> Result<(), Silence> {
        match &self.0 {
            Way::Call(reset) => {
                let done = tokio::time::timeout(TIME, reset()).await;
                done.unwrap_or_else(|_| Err(format!("it took more than {TIME:?}")))
                    .map_err(Silence::Broken)
            }
            Way::Post { path, token } => {
                let request =
                    Request::post(format!("{base_path}{path}")).header("origin", target.origin());
                let request =
                    token.iter().fold(request, |it, token| it.header("x-test-reset-token", token));
                let request =
                    request.body(Bytes::new()).map_err(|it| Silence::Broken(it.to_string()))?;
                let bounds = Bounds { time: TIME, bytes: 1 << 20, streaming: Streaming::Never };
                match target.send(request, bounds).await?.status() {
                    status if status.is_success() => Ok(()),
                    status => Err(Silence::Broken(format!("POST {path} answered {status}"))),
                }
            }
        }
    }
}

impl fmt::Debug for Reset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reset").finish_non_exhaustive()
    }
}
