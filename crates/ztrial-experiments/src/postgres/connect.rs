//! From a URL to a pool of connections.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use deadpool_postgres::{Manager, Pool, Runtime};
use rustls::ClientConfig;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::{Parameters, refuse};
use super::passfile;
use super::tls::{self, Authorities, Check};
use crate::error::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Where Debian's and PostgreSQL's own builds of libpq look when no host is named.
const DEFAULT_HOSTS: &str = if cfg!(unix) { "/var/run/postgresql,/tmp" } else { "localhost" };

/// The parameters about TLS, which the driver does not know, or not in all their forms.
struct Security {
    mode: Option<String>,
    root_certificates: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
}

pub(super) fn pool(url: &str) -> Result<Pool, Error> {
    let mut parameters = Parameters::read(url, |name| std::env::var(name).ok())?;
    if parameters.get("host").is_none() {
        parameters.set("host", parameters.get("hostaddr").unwrap_or(DEFAULT_HOSTS).into());
    }
    let size = parameters.take("pool_size").map_or(Some(8), |size| size.parse().ok());
    let size = size
        .filter(|size| (1..=1024).contains(size))
        .ok_or_else(|| refuse("needs a `pool_size` of 1 to 1024"))?;
    let security = Security {
        mode: parameters.take("sslmode"),
        root_certificates: parameters.take("sslrootcert"),
        certificate: parameters.take("sslcert"),
        key: parameters.take("sslkey"),
    };
    let passwords = parameters.take("passfile").map(PathBuf::from).or_else(|| in_home(".pgpass"));

    let config = parameters.for_the_driver().parse::<Config>();
    let mut config = config.map_err(|cause| refuse("is malformed").caused_by(cause))?;
    if config.get_password().is_none()
        && let Some(password) = passwords.and_then(|file| password_in(&file, &config))
    {
        config.password(password);
    }
    let tls = security.apply(&mut config)?;
    let timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
    let pool = Pool::builder(Manager::new(config, MakeRustlsConnect::new(tls)));
    let pool = pool.max_size(size).runtime(Runtime::Tokio1).create_timeout(Some(timeout));
    pool.build().map_err(|cause| refuse("gives no pool").caused_by(cause))
}

impl Security {
    fn apply(&self, config: &mut Config) -> Result<ClientConfig, Error> {
        let wants_the_system = self.root_certificates.as_deref() == Some("system");
        let named =
            self.root_certificates.as_ref().filter(|_| !wants_the_system).map(PathBuf::from);
        let file =
            named.clone().or_else(|| in_home(".postgresql/root.crt").filter(|_| !wants_the_system));
        // Short of `verify-ca`, libpq checks the authority if, and only if, it has one to check by.
        let by_what_is_there = match &file {
            _ if wants_the_system => Check::Name,
            Some(_) => Check::Authority,
            None => Check::Nothing,
        };
        let (mode, check) = match self.mode.as_deref() {
            None if self.root_certificates.is_none() && is_local(config) => {
                (SslMode::Disable, Check::Nothing)
            }
            Some("disable") => (SslMode::Disable, Check::Nothing),
            Some("allow" | "prefer") => (SslMode::Prefer, by_what_is_there),
            Some("require") => (SslMode::Require, by_what_is_there),
            Some("verify-ca") if file.is_some() => (SslMode::Require, Check::Authority),
            // Anyone can get a public authority to sign a certificate for some name.
            None | Some("verify-ca" | "verify-full") => (SslMode::Require, Check::Name),
            Some(_) => return Err(refuse("has an unknown `sslmode`")),
        };
        let is_by_socket = config.get_hostaddrs().is_empty()
            && config.get_hosts().iter().all(|it| tcp_name(it).is_none());
        config.ssl_mode(if is_by_socket { SslMode::Disable } else { mode });

        if check != Check::Nothing && in_home(".postgresql/root.crl").is_some() {
            return Err(refuse(
                "would have to be checked against ~/.postgresql/root.crl, which is not supported",
            ));
        }
        let authorities = match check {
            Check::Nothing => Authorities::default(),
            _ => Authorities {
                file: file.as_deref(),
                of_the_system: check == Check::Name && named.is_none(),
            },
        };
        let identity = match (&self.certificate, &self.key) {
            (Some(certificate), Some(key)) => Some((Path::new(certificate), Path::new(key))),
            (None, None) => None,
            _ => return Err(refuse("needs both `sslcert` and `sslkey`, or neither")),
        };
        tls::config(check, &authorities, identity)
            .map_err(|cause| refuse("leads to no usable certificates").caused_by(cause))
    }
}

/// The file at `path` in the home directory, if there is one.
fn in_home(path: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(path)).filter(|file| file.is_file())
}

fn password_in(file: &Path, config: &Config) -> Option<String> {
    let host = config.get_hosts().first().and_then(tcp_name).unwrap_or("localhost");
    let port = config.get_ports().first().unwrap_or(&5432).to_string();
    let user = config.get_user().map(String::from).or_else(|| std::env::var("USER").ok())?;
    passfile::password(file, [host, &port, config.get_dbname().unwrap_or(&user), &user])
}

/// `None` for a Unix socket.
fn tcp_name(host: &Host) -> Option<&str> {
    match host {
        Host::Tcp(name) => Some(name),
        #[cfg(unix)]
        Host::Unix(_) => None,
    }
}

fn is_local(config: &Config) -> bool {
    let is_loopback =
        |name: &str| name == "localhost" || name.parse().is_ok_and(|it: IpAddr| it.is_loopback());
    config.get_hosts().iter().filter_map(tcp_name).all(is_loopback)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}
