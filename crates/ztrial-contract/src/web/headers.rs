//! The headers that the user gives, and which of them are secret.

use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::Error;

/// Every other header counts as a credential, so that a mistake hides too much, not too little.
const HARMLESS: [&str; 9] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "content-type",
    "host",
    "origin",
    "referer",
    "user-agent",
];

#[derive(Clone, Default)]
pub(super) struct Headers(HeaderMap);

/// Which credentials a request carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Identity {
    SignedIn,
    Stranger,
    /// What a browser would send when another site makes it: no token, and no `Authorization`.
    Forger,
}

impl Headers {
    /// No error quotes the value.
    pub(super) fn add(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let name = HeaderName::try_from(name.trim()).map_err(|_| {
            Error::Setting("a header's name is not valid; write `Name: value`".into())
        })?;
        let joined = match self.0.get(&name).and_then(|old| old.to_str().ok()) {
            Some(old) => {
                format!("{old}{} {}", if name == COOKIE { ';' } else { ',' }, value.trim())
            }
            None => value.trim().into(),
        };
        let mut value = HeaderValue::try_from(joined)
            .map_err(|_| Error::Setting(format!("the value of the header {name} is not valid")))?;
        value.set_sensitive(!HARMLESS.contains(&name.as_str()));
        self.0
            .try_insert(name, value)
            .map(drop)
            .map_err(|_| Error::Setting("too many headers".into()))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(super) fn is_signed_in(&self) -> bool {
        self.0.values().any(HeaderValue::is_sensitive)
    }

    pub(super) fn of(&self, identity: Identity, csrf_header: &str) -> HeaderMap {
        let is_sent = |(name, value): &(&HeaderName, &HeaderValue)| match identity {
            Identity::SignedIn => true,
            Identity::Stranger => !value.is_sensitive(),
            Identity::Forger => *name != AUTHORIZATION && *name != csrf_header,
        };
        self.0.iter().filter(is_sent).map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// Hides the credentials, and their parts, that a reply may echo.
    pub(super) fn mask(&self, text: &str) -> String {
        let secrets =
            self.0.values().filter(|it| it.is_sensitive()).filter_map(|it| it.to_str().ok());
        let parts = secrets.flat_map(|value| {
            let parts =
                value.split(';').filter_map(|part| Some(part.trim().split_once([' ', '='])?.1));
            std::iter::once(value).chain(parts)
        });
        // Hiding a value as short as `1` would garble the text and protect nothing.
        parts
            .filter(|it| it.len() >= 4)
            .fold(text.into(), |text: String, it| text.replace(it, "***"))
    }
}
