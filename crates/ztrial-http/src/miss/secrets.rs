//! Keeps credentials out of messages.

use http::{HeaderMap, Uri};

use super::diff;
use crate::script::{Matcher, target_of};

const MASK: &str = "[hidden]";
/// Anything shorter would also blank out ordinary words.
const SHORTEST_SECRET: usize = 6;

/// Judges a header or a query parameter by its name, and errs towards hiding.
pub(crate) fn is_credential(name: &str) -> bool {
    const SIGNS: [&str; 12] = [
        "auth",
        "cookie",
        "credential",
        "csrf",
        "jwt",
        "key",
        "passw",
        "secret",
        "session",
        "signature",
        "token",
        "xsrf",
    ];
    let name = name.to_ascii_lowercase();
    name != "idempotency-key" && SIGNS.iter().any(|sign| name.contains(sign))
}

/// A path and query without the values of parameters that look like credentials.
pub(crate) fn mask_target(target: &str) -> String {
    let Some((path, query)) = target.split_once('?') else { return diff::window(target, 0) };
    let pairs = query.split('&').map(|pair| match pair.split_once('=') {
        Some((name, _)) if is_credential(name) => format!("{name}={MASK}"),
        _ => pair.into(),
    });
    diff::window(&format!("{path}?{}", pairs.collect::<Vec<_>>().join("&")), 0)
}

pub(crate) fn shown_target(uri: &Uri, headers: &HeaderMap) -> String {
    mask_target(&Secrets::of(headers, &[]).scrub(target_of(uri)))
}

pub(crate) fn credentials_among(headers: &HeaderMap) -> HeaderMap {
    let found =
        headers.iter().filter(|(name, value)| value.is_sensitive() || is_credential(name.as_str()));
    found.map(|(name, value)| (name.clone(), value.clone())).collect()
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
