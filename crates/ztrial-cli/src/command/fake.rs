//! `ztrial fake`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::Args;
use ztrial_engine::Cancellation;
use ztrial_http::{ErrorCode, Exchange, Fake, Recording, Script};

use super::exit::{Exit, Refusal};
use super::stdout::print;
use crate::error::{Doing, Fault, with_causes};
use crate::terminal;

#[derive(Args)]
pub(super) struct FakeCommand {
    /// The routes and their responses
    #[arg(value_name = "ROUTES.json")]
    routes: PathBuf,

    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    /// Forward each request to the origin URL, and write ROUTES.json at the end
    #[arg(long, value_name = "URL")]
    record: Option<String>,

    /// Also mask the header, parameter, field or JSON key NAME in the recording
    #[arg(long, value_name = "NAME", requires = "record")]
    mask: Vec<String>,

    /// Do not take NAME for a credential in the recording
    #[arg(long, value_name = "NAME", requires = "record")]
    keep: Vec<String>,

    /// Serve HTTPS, and write the certificate that clients must trust to FILE
    #[cfg(feature = "tls")]
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
}

impl FakeCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        let script = self.script().map_err(refuse)?;
        let stop = Cancellation::on_signals().doing("catch signals")?;
        let past_max_calls = Arc::new(OnceLock::new());
        let fake = script.observe(observer(past_max_calls.clone())).start().map_err(refuse)?;
        let served = self.serve(&fake, &stop);
        let checked =
            fake.finish().and_then(|()| past_max_calls.get().cloned().map_or(Ok(()), Err));
        served?;
        Ok(match checked {
            Ok(()) => {
                match self.record {
                    Some(_) => terminal::status("Recorded", &self.routes.display().to_string()),
                    None => terminal::status("Done", "every expectation was met"),
                }
                Exit::Green
            }
            Err(error) => {
                terminal::error(error.detail());
                Exit::Failed
            }
        })
    }

    fn script(&self) -> Result<Script, ztrial_http::Error> {
        let Some(url) = &self.record else { return Script::from_file(&self.routes) };
        let recording = self.mask.iter().fold(Recording::new(&self.routes, url), Recording::mask);
        Ok(Script::new().record(self.keep.iter().fold(recording, Recording::keep)))
    }

    fn serve(&self, fake: &Fake, stop: &Cancellation) -> Result<(), Fault> {
        print(format!("{}\n", self.listen(fake)?).as_bytes())?;
        while !stop.is_cancelled() && !fake.diagnostics().closed {
            std::thread::sleep(Duration::from_millis(20));
        }
        if !stop.is_cancelled() {
            terminal::warning("the lifetime that \"timeoutMs\" sets has ended");
        }
        Ok(())
    }

    fn listen(&self, fake: &Fake) -> Result<String, Fault> {
        let port = self.port.unwrap_or(0);
        #[cfg(feature = "tls")]
        if let Some(path) = &self.tls_ca {
            let server = fake.listen_tls_on(port).map_err(refuse)?;
            std::fs::write(path, server.ca_pem()).doing(format!("write {}", path.display()))?;
            return Ok(server.base_url().into());
        }
        Ok(fake.listen_on(port).map_err(refuse)?.base_url().into())
    }
}

/// Logs each request, and keeps the first refusal for `maxCalls`. A test in Rust can expect that
/// error, but here no route has scripted its 500, whoever has set the limit.
fn observer(past_max_calls: Arc<OnceLock<ztrial_http::Error>>) -> impl Fn(&Exchange) {
    move |exchange| {
        terminal::log(&exchange.to_string());
        if let Some(error) =
            exchange.error.as_ref().filter(|it| it.code() == ErrorCode::CallRecordLimit)
        {
            past_max_calls.get_or_init(|| error.clone());
        }
    }
}

fn refuse(error: ztrial_http::Error) -> Fault {
    let cause = std::error::Error::source(&error).map(with_causes);
    Fault::Usage([error.detail().into()].into_iter().chain(cause).collect::<Vec<_>>().join(": "))
}
