//! From a URL to a pool of connections.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Manager, Pool, Runtime};
use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::{BoxError, Error, ErrorCode};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The parameters that the driver does not know, or not in all their forms.
#[derive(Default)]
struct Extras {
    ssl_mode: Option<String>,
    root_certificates: Option<String>,
    pool_size: Option<String>,
}

pub(super) fn pool(url: &str) -> Result<Pool, Error> {
    let (mut config, extras) = parse(url)?;
    let mode = match extras.ssl_mode.as_deref() {
        None if extras.root_certificates.is_none() && is_local(&config) => SslMode::Disable,
        Some("disable") => SslMode::Disable,
        Some("allow" | "prefer") => SslMode::Prefer,
        None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
        Some(_) => return Err(refuse("has an unknown `sslmode`")),
    };
    let size = extras.pool_size.map_or(Some(8), |it| it.parse().ok().filter(|it| *it > 0));
    let size =
        size.filter(|it| *it <= 1024).ok_or_else(|| refuse("needs a `pool_size` of 1 to 1024"))?;
    let tls = tls(mode, extras.root_certificates.as_deref())
        .map_err(|cause| refuse("leads to no usable root certificates").caused_by(cause))?;
    let timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
    config.ssl_mode(mode);
    let pool = Pool::builder(Manager::new(config, MakeRustlsConnect::new(tls)));
    let pool = pool.max_size(size).runtime(Runtime::Tokio1).create_timeout(Some(timeout));
    pool.build().map_err(|cause| refuse("gives no pool").caused_by(cause))
}

/// No error quotes the URL, which holds the password.
fn refuse(problem: &str) -> Error {
    ErrorCode::InvalidConfiguration.because(format!("the PostgreSQL URL {problem}"))
}

fn parse(url: &str) -> Result<(Config, Extras), Error> {
    if !(url.starts_with("postgres://") || url.starts_with("postgresql://")) {
        return Err(refuse("must start with postgres://"));
    }
    // A password may hold a bare `?`, so the query starts after the `@`.
    let host = url.find('@').unwrap_or(0);
    let (address, query) = url[host..].find('?').map_or((url, ""), |at| url.split_at(host + at));
    let (mut extras, mut kept) = (Extras::default(), Vec::new());
    for pair in query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
        match key {
            "sslmode" => extras.ssl_mode = value,
            "sslrootcert" => extras.root_certificates = value,
            "pool_size" => extras.pool_size = value,
            _ => kept.push(pair),
        }
    }
    let config = format!("{address}?{}", kept.join("&")).parse::<Config>();
    Ok((config.map_err(|cause| refuse("is malformed").caused_by(cause))?, extras))
}

fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn tls(mode: SslMode, root_certificates: Option<&str>) -> Result<ClientConfig, BoxError> {
    let mut roots = RootCertStore::empty();
    match root_certificates {
        _ if mode == SslMode::Disable => {}
        None | Some("system") => {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        Some(path) => {
            for certificate in CertificateDer::pem_file_iter(path)? {
                roots.add(certificate?)?;
            }
        }
    }
    #[allow(deprecated, reason = "ring builds without CMake")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
