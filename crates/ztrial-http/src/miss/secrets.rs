//! Keeps credentials out of messages.

use http::{HeaderMap, Uri};

use super::diff;
use crate::script::{Matcher, target_of};

const MASK: &str = "[hidden]";
/// Anything shorter would also blank out ordinary words.
const SHORTEST_SECRET: usize = 6;
/// Each is looked for in all that is shown.
const MOST_FIELDS: usize = 64;

/// Judges a header or a query parameter by its name, and errs towards hiding.
pub(crate) fn is_credential(name: &str) -> bool {
    const SIGNS: [&str; 17] = [
        "assertion",
        "auth",
        "bearer",
        "cookie",
        "credential",
        "csrf",
        "jwt",
        "key",
        "pass",
        "pwd",
        "secret",
        "sessid",
        "session",
        "signature",
        "token",
        "verifier",
        "xsrf",
    ];
    const WORDS: [&str; 4] = ["otp", "pin", "sid", "sig"];
    let name = name.to_ascii_lowercase();
    let has_a_word = || name.split(|c: char| !c.is_alphanumeric()).any(|it| WORDS.contains(&it));
    name != "idempotency-key" && (SIGNS.iter().any(|sign| name.contains(sign)) || has_a_word())
}

/// A path and query without the values of parameters that look like credentials.
pub(crate) fn mask_target(target: &str) -> String {
    diff::window(&hide_parameters(target, is_credential), 0)
}

pub(crate) fn hide_parameters(target: &str, is_hidden: impl Fn(&str) -> bool) -> String {
    let Some((path, query)) = target.split_once('?') else { return target.into() };
    let pairs = query.split('&').map(|pair| match pair.split_once('=') {
        Some((name, _)) if is_hidden(name) => format!("{name}={MASK}"),
        _ => pair.into(),
    });
    format!("{path}?{}", pairs.collect::<Vec<_>>().join("&"))
}

pub(crate) fn shown_target(uri: &Uri, headers: &HeaderMap) -> String {
    mask_target(&Secrets::of(headers, &[]).scrub(target_of(uri)))
}

/// The values of credential headers, which a client may also put in a path or a body.
#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub(super) fn of(sent: &HeaderMap, matchers: &[Matcher]) -> Self {
        let sent = sent.iter().map(|(name, value)| (name, value.as_bytes(), value.is_sensitive()));
        let wanted = matchers.iter().filter_map(|matcher| match matcher {
            Matcher::Header(name, value) => Some((name, &value[..], false)),
            _ => None,
        });
        let mut secrets = Vec::new();
        for (name, value, is_marked) in sent.chain(wanted) {
            if is_marked || is_credential(name.as_str()) {
                let value = String::from_utf8_lossy(value);
                // The token of `Bearer TOKEN`, and each value of `a=ONE; b=TWO`.
                let parts = value.split("; ").filter_map(|part| part.split_once([' ', '=']));
                let parts = parts.map(|(_, secret)| secret).chain([&*value]);
                secrets.extend(parts.filter(|it| it.len() >= SHORTEST_SECRET).map(String::from));
            }
        }
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    /// Adds the credentials among the fields of a form, which a message may quote as a body.
    pub(super) fn with_fields_of(mut self, form: &[u8]) -> Self {
        let form = String::from_utf8_lossy(form);
        let fields = form.split('&').filter_map(|field| field.split_once('='));
        let secrets =
            fields.filter(|(name, value)| is_credential(name) && value.len() >= SHORTEST_SECRET);
        self.0.extend(secrets.take(MOST_FIELDS).map(|(_, value)| value.to_owned()));
        self
    }

    /// As [`Secrets::scrub`], with a `*` for each byte, so that the others keep their offsets.
    pub(super) fn blank(&self, bytes: &[u8]) -> Vec<u8> {
        let mut blanked = bytes.to_vec();
        for secret in &self.0 {
            for start in memchr::memmem::find_iter(bytes, secret) {
                blanked[start..start + secret.len()].fill(b'*');
            }
        }
        blanked
    }

    pub(super) fn scrub(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| text.replace(secret, MASK))
    }
}
