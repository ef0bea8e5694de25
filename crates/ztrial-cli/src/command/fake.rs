//! `ztrial fake`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use ztrial_engine::Cancellation;
use ztrial_http::{Exchange, Fake, Script};

use super::exit::{Exit, Refusal};
use super::reporting::print;
use crate::error::{Doing, Fault, with_causes};
use crate::input::read_text;
use crate::terminal;

/// A script holds 16 MiB of bodies, and JSON can take six bytes to spell one.
const MAX_MEBIBYTES: u64 = 128;

#[derive(Args)]
pub(super) struct FakeCommand {
    /// The routes and their responses
    #[arg(value_name = "ROUTES.json")]
    routes: PathBuf,

    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    /// Serve HTTPS, and write the certificate that clients must trust to FILE
    #[cfg(feature = "tls")]
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
}

impl FakeCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        let json = read_text(&self.routes, MAX_MEBIBYTES)?;
        let script =
            Script::from_json(&json, &self.routes.display().to_string()).map_err(refuse)?;
        let stop = Cancellation::on_signals().doing("catch signals")?;
        let fake = script.observe(log).start().map_err(refuse)?;
        let served = self.serve(&fake, &stop);
        let checked = fake.finish();
        served?;
        Ok(match checked {
            Ok(()) => {
                terminal::status("Done", "every expectation was met");
                Exit::Green
            }
            Err(error) => {
                terminal::error(error.detail());
                Exit::Failed
            }
        })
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

fn log(exchange: &Exchange) {
    terminal::log(&exchange.to_string());
}

fn refuse(error: ztrial_http::Error) -> Fault {
    let cause = std::error::Error::source(&error).map(with_causes);
    Fault::Usage([error.detail().into()].into_iter().chain(cause).collect::<Vec<_>>().join(": "))
}
