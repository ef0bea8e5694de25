//! The headers that the user gives, and which of them are secret.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;

use super::media::Escaping;
use crate::error::Error;

/// Every other header counts as a credential, so that a mistake hides too much, not too little.
const HARMLESS: [&str; 8] = [
    "accept",
    "accept-language",
    "cache-control",
    "content-type",
    "host",
    "origin",
    "referer",
    "user-agent",
];

#[derive(Clone, Default)]
pub(crate) struct Headers(HeaderMap);

/// Which credentials a request carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Identity {
    SignedIn,
    Stranger,
    /// A stranger who has got hold of a CSRF token.
    StrangerWithToken,
    /// What a browser would send when another site makes it: no token, and no `Authorization`.
    Forger,
    /// Someone whose credentials have the right names and made-up values.
    Impostor,
}

impl Headers {
    /// No error quotes the value.
    pub(crate) fn add(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let name = HeaderName::try_from(name.trim()).map_err(|_| {
            Error::Setting("a header's name is not valid; write `Name: value`".into())
        })?;
        if name == http::header::ACCEPT_ENCODING {
            return Err(Error::Setting(
                "leave out Accept-Encoding: answers are not decompressed".into(),
            ));
        }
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

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.to_str().ok()
    }

    pub(super) fn has_cookie(&self, name: &str) -> bool {
        let mut cookies = self.get(COOKIE.as_str()).unwrap_or_default().split(';');
        cookies.any(|cookie| cookie.trim().split('=').next() == Some(name))
    }

    pub(super) fn is_signed_in(&self) -> bool {
        self.0.values().any(HeaderValue::is_sensitive)
    }

    pub(crate) fn all(&self) -> HeaderMap {
        self.0.clone()
    }

    pub(super) fn of(&self, identity: Identity, csrf_header: &str) -> HeaderMap {
        let is_sent = |(name, value): &(&HeaderName, &HeaderValue)| match identity {
            Identity::SignedIn | Identity::Impostor => true,
            Identity::Stranger => !value.is_sensitive(),
            Identity::StrangerWithToken => !value.is_sensitive() || *name == csrf_header,
            Identity::Forger => *name != AUTHORIZATION && *name != csrf_header,
        };
        let as_sent = |(name, value): (&HeaderName, &HeaderValue)| {
            let is_made_up =
                identity == Identity::Impostor && value.is_sensitive() && name != csrf_header;
            (name.clone(), if is_made_up { made_up(name, value) } else { value.clone() })
        };
        self.0.iter().filter(is_sent).map(as_sent).collect()
    }

    /// Hides the credentials, and their parts, that a reply may echo.
    pub(crate) fn mask(&self, text: &str) -> String {
        let secrets =
            self.0.values().filter(|it| it.is_sensitive()).filter_map(|it| it.to_str().ok());
        let parts = secrets.flat_map(|value| {
            let parts =
                value.split(';').filter_map(|part| Some(part.trim().split_once([' ', '='])?.1));
            std::iter::once(value).chain(parts)
        });
        let mut forms: Vec<String> = parts.flat_map(echoes).collect();
        // Hiding a value as short as `1` would garble the text and protect nothing.
        forms.retain(|form| form.len() >= 4);
        forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
        forms
            .iter()
            .fold(text.into(), |text: String, form| without_start(&text.replace(form, "***"), form))
    }
}

/// An excerpt may have been cut within `secret`.
fn without_start(text: &str, secret: &str) -> String {
    let masked = text.split_inclusive("...").map(|piece| {
        let Some(kept) = piece.strip_suffix("...") else { return piece.into() };
        let mut starts = (8..secret.len()).rev().filter_map(|length| secret.get(..length));
        starts
            .find_map(|start| kept.strip_suffix(start))
            .map_or(piece.into(), |before| format!("{before}***"))
    });
    masked.collect()
}

/// A credential of the same form as `real`, with the same scheme or the same cookies.
fn made_up(name: &HeaderName, real: &HeaderValue) -> HeaderValue {
    const WRONG: &str = "ztrial-made-up";
    let real = real.to_str().unwrap_or_default();
    let text = match real.split_once(' ') {
        _ if name == COOKIE => {
            let names = real.split(';').filter_map(|cookie| Some(cookie.trim().split_once('=')?.0));
            names.map(|name| format!("{name}={WRONG}")).collect::<Vec<_>>().join("; ")
        }
        Some((scheme, _)) if name == AUTHORIZATION => {
            format!("{scheme} {}", BASE64_STANDARD.encode(format!("{WRONG}:{WRONG}")))
        }
        _ => WRONG.into(),
    };
    text.try_into().unwrap_or(HeaderValue::from_static(WRONG))
}

/// A secret as a server may repeat it: as it is, decoded, and escaped for a URL or for JSON.
fn echoes(secret: &str) -> Vec<String> {
    let login = BASE64_STANDARD.decode(secret).ok().and_then(|it| String::from_utf8(it).ok());
    let password = login.as_ref().and_then(|it| Some(it.split_once(':')?.1.to_owned()));
    let forms = [
        Some(secret.into()),
        Some(percent_decode_str(secret).decode_utf8_lossy().into()),
        Some(Escaping::All.apply(secret)),
        password,
    ];
    forms
        .into_iter()
        .flatten()
        .flat_map(|form: String| [form.replace('\\', "\\\\").replace('"', "\\\""), form])
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_is_masked_in_every_form() {
        let mut headers = super::Headers::default();
        for (name, value) in [
            ("authorization", "Basic YWxpY2U6aHVudGVyMjI="),
            ("cookie", "s=abcd%3Aef"),
            ("a", "abcd"),
            ("b", "xy\"z"),
        ] {
            headers.add(name, value).unwrap();
        }
        assert_eq!(
            headers.mask(r#"alice:hunter22 abcd:ef abcd%3Aef "xy\"z""#),
            r#"alice:*** *** *** "***""#
        );
        assert_eq!(headers.mask("got YWxpY2U6aHVud... and so on..."), "got *** and so on...");
    }
}
