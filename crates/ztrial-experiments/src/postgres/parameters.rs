//! A connection's parameters, from a URL and then from the environment, as libpq reads them.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use crate::error::{Error, ErrorCode};

/// Each parameter that is known, with the variable that stands in for it.
const KNOWN: [(&str, Option<&str>); 33] = [
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("port", Some("PGPORT")),
    ("dbname", Some("PGDATABASE")),
    ("user", Some("PGUSER")),
    ("password", Some("PGPASSWORD")),
    ("passfile", Some("PGPASSFILE")),
    ("service", Some("PGSERVICE")),
    ("options", Some("PGOPTIONS")),
    ("application_name", Some("PGAPPNAME")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("requiressl", Some("PGREQUIRESSL")),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("ssl", None),
    ("client_encoding", None),
    ("keepalives_count", None),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("tcp_user_timeout", None),
    ("keepalives", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("keepalives_retries", None),
    ("pool_size", None),
];

/// It has no `Debug`, since it holds the password.
#[derive(Default)]
pub(super) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    /// The query wins over the rest of the URL, and that over `variable`.
    pub(super) fn read(
        url: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://"));
        let rest = rest.ok_or_else(|| refuse("must start with postgres://"))?;
        let (login, rest) =
            rest.split_once('@').filter(|(before, _)| is_a_login(before)).unwrap_or(("", rest));
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = address.split_once('/').unwrap_or((address, ""));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(host_and_port).unzip();
        let ports =
            if ports.iter().all(|port| port.is_empty()) { String::new() } else { ports.join(",") };

        let mut parameters = Self::default();
        for (key, value) in [
            ("user", user),
            ("password", password),
            ("dbname", database),
            ("host", &hosts.join(",")),
            ("port", &ports),
        ] {
            parameters.set(key, decoded(value)?);
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) =
                pair.split_once('=').ok_or_else(|| refuse("has a parameter without a value"))?;
            parameters.set(&decoded(key)?, decoded(value)?);
        }
        for (key, name) in KNOWN {
            if let Some(value) = name.and_then(&variable).filter(|_| parameters.get(key).is_none())
            {
                parameters.set(key, value);
            }
        }
        parameters.translate()?;
        Ok(parameters)
    }

    /// Rewrites libpq's other spellings, and refuses what would otherwise be ignored without a word.
    fn translate(&mut self) -> Result<(), Error> {
        let needs_gss = self.take("gssencmode").is_some_and(|mode| mode == "require");
        let unsupported = ["service", "sslcrl", "sslcrldir", "require_auth"]
            .into_iter()
            .find(|key| self.get(key).is_some());
        if let Some(key) = unsupported.or(needs_gss.then_some("gssencmode")) {
            return Err(refuse(&format!(
                "or the environment sets `{key}`, which is not supported"
            )));
        }
        let flags = [self.take("ssl"), self.take("requiressl")];
        if flags.iter().flatten().any(|flag| flag == "true" || flag == "1")
            && self.get("sslmode").is_none()
        {
            self.set("sslmode", "require".into());
        }
        // The driver speaks UTF-8, and the tables hold only ASCII.
        self.take("client_encoding");
        let retries = self.take("keepalives_count");
        self.set("keepalives_retries", retries.unwrap_or_default());
        Ok(())
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// An empty value is no value.
    pub(super) fn set(&mut self, key: &str, value: String) {
        if !value.is_empty() {
            self.0.insert(key.into(), value);
        }
    }

    /// Removes one that the driver does not know.
    pub(super) fn take(&mut self, key: &str) -> Option<String> {
        self.0.remove(key)
    }

    /// As `key='value'` pairs.
    pub(super) fn for_the_driver(&self) -> String {
        let quoted = |value: &str| value.replace('\\', "\\\\").replace('\'', "\\'");
        self.0.iter().map(|(key, value)| format!("{key}='{}' ", quoted(value))).collect()
    }
}

/// No error quotes the URL, which holds the password.
pub(super) fn refuse(problem: &str) -> Error {
    ErrorCode::InvalidConfiguration.because(format!("the PostgreSQL URL {problem}"))
}

/// Whether what stands before the first `@` is a user and a password. A password may hold a bare `?`
/// or `/`, and a query or a database's name an `@`.
fn is_a_login(before: &str) -> bool {
    let starts_a_query = |after: &str| {
        after.split_once('=').is_some_and(|(key, _)| KNOWN.iter().any(|it| it.0 == key))
    };
    let is_an_address =
        |start: &str| host_and_port(start).1.bytes().all(|byte| byte.is_ascii_digit());
    !before.split('?').skip(1).any(starts_a_query)
        && !before.split_once('/').is_some_and(|(start, _)| is_an_address(start))
}

fn host_and_port(address: &str) -> (&str, &str) {
    match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.strip_prefix(':').unwrap_or(rest)),
        None => address.split_once(':').unwrap_or((address, "")),
    }
}

fn decoded(text: &str) -> Result<String, Error> {
    percent_decode_str(text)
        .decode_utf8()
        .map(String::from)
        .map_err(|_| refuse("is not UTF-8 once it is decoded"))
}

#[cfg(test)]
mod tests {
    use super::Parameters;

    #[test]
    fn a_url_is_read_as_libpq_reads_it() {
        let variable = |name: &str| (name == "PGPORT").then(|| "7".into());
        for (url, expected) in [
            ("", "port=7"),
            ("u:p%40w@h:1/d", "dbname=d host=h password=p@w port=1 user=u"),
            ("u:a?b/c@h", "host=h password=a?b/c port=7 user=u"),
            ("h/d?user=a@b", "dbname=d host=h port=7 user=a@b"),
            ("h:1?application_name=a@b", "application_name=a@b host=h port=1"),
            ("u@h/a@b?user=v&port=2", "dbname=a@b host=h port=2 user=v"),
            ("[::1]:1,h/d", "dbname=d host=::1,h port=1,"),
            ("%2Ftmp/d", "dbname=d host=/tmp port=7"),
        ] {
            let read = Parameters::read(&format!("postgres://{url}"), variable).unwrap();
            assert_eq!(read.for_the_driver().replace('\'', "").trim(), expected);
        }
    }
}
