//! Judges by a name whether its value is a credential.
//!
//! A message can hide too much at no cost. A recording that masks `author` no longer replays the
//! service, so this is more exact than the rule for messages.

/// Anywhere in a name, whose separators do not count.
const SIGNS: [&str; 19] = [
    "accesskey",
    "apikey",
    "authorization",
    "codeverifier",
    "cookie",
    "credential",
    "csrf",
    "jwt",
    "passcode",
    "passphrase",
    "passw",
    "privatekey",
    "secret",
    "sessid",
    "sessionid",
    "sessionkey",
    "signature",
    "token",
    "xsrf",
];
/// Only as a whole word.
const WORDS: [&str; 10] =
    ["assertion", "auth", "bearer", "otp", "pass", "pin", "pwd", "session", "sid", "sig"];
/// A last word that makes a name one of a fact about a credential, as in `token_type`.
const FACTS: [&str; 16] = [
    "at",
    "count",
    "enabled",
    "endpoint",
    "expires",
    "expiry",
    "in",
    "length",
    "method",
    "methods",
    "name",
    "policy",
    "supported",
    "type",
    "uri",
    "url",
];
/// In digits.
const LONGEST_COUNT: usize = 8;
/// The credentials that may be short numbers. Others, such as `max_tokens`, are then counts.
const NUMERIC: [&str; 5] = ["otp", "passcode", "password", "pin", "secret"];

#[derive(Clone, Default)]
pub(super) struct Names {
    pub(super) masked: Vec<String>,
    pub(super) kept: Vec<String>,
}

impl Names {
    /// For a JSON key or a form's field.
    pub(super) fn is_credential(&self, name: &str) -> bool {
        self.chosen(name).unwrap_or_else(|| suggests_a_credential(&words(name)))
    }

    /// For a header or a query parameter, where a key is as a rule an API key.
    pub(super) fn is_credential_in_head(&self, name: &str) -> bool {
        self.chosen(name).unwrap_or_else(|| {
            let words = words(name);
            match Vec::from_iter(words.iter().map(String::as_str))[..] {
                ["access", "control", ..] | [.., "idempotency", "key"] => false,
                [.., "key"] | ["authentication"] => true,
                _ => suggests_a_credential(&words),
            }
        })
    }

    /// For a key of the JSON object that stands under the key `owner`.
    pub(super) fn is_credential_in(&self, owner: &str, key: &str) -> bool {
        if let Some(chosen) = self.chosen(key) {
            return chosen;
        }
        let (own_words, owners_words) = (words(key), words(owner));
        // A `session` or an `auth` holds much besides its secret, but `tokens` hold little else.
        let holds_only_secrets = || self.chosen(owner).is_some() || has_a_sign(&owners_words);
        let is_the_owners_secret = || {
            self.is_credential(owner)
                && (matches!(key, "id" | "key" | "value")
                    || (holds_only_secrets() && !is_a_fact(&own_words)))
        };
        suggests_a_credential(&own_words) || is_the_owners_secret()
    }

    pub(super) fn is_numeric_credential(&self, name: &str, number: &str) -> bool {
        if number.len() > LONGEST_COUNT {
            return self.is_credential(name);
        }
        self.chosen(name)
            .unwrap_or_else(|| words(name).last().is_some_and(|it| NUMERIC.contains(&&**it)))
    }

    fn chosen(&self, name: &str) -> Option<bool> {
        let lists = |names: &[String]| names.iter().any(|listed| listed.eq_ignore_ascii_case(name));
        lists(&self.masked).then_some(true).or(lists(&self.kept).then_some(false))
    }
}

fn suggests_a_credential(words: &[String]) -> bool {
    let has_a_word = words.iter().any(|word| WORDS.contains(&word.as_str()));
    (has_a_sign(words) || has_a_word) && !is_a_fact(words)
}

fn has_a_sign(words: &[String]) -> bool {
    let joined = words.concat();
    SIGNS.iter().any(|sign| joined.contains(sign))
}

fn is_a_fact(words: &[String]) -> bool {
    words.last().is_some_and(|last| FACTS.contains(&last.as_str()))
}

/// Those of `api_key`, `api-key` or `apiKey`, in small letters.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_a_small_letter = false;
    for c in name.chars() {
        if c.is_uppercase() && follows_a_small_letter {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        follows_a_small_letter = c.is_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_judged_by_their_words() {
        let names = Names::default();
        for name in
            ["password", "accessToken", "client_secret", "JSESSIONID", "user[pwd]", "apiKey"]
        {
            assert!(names.is_credential(name), "{name}");
        }
        for name in
            ["author", "key", "token_type", "passenger", "shipping", "authorization_endpoint"]
        {
            assert!(!names.is_credential(name), "{name}");
        }
        for name in
            ["key", "Ocp-Apim-Subscription-Key", "X-Amz-Signature", "x-auth", "Authorization"]
        {
            assert!(names.is_credential_in_head(name), "{name}");
        }
        for name in ["idempotency-key", "www-authenticate", "access-control-allow-credentials"] {
            assert!(!names.is_credential_in_head(name), "{name}");
        }
    }
}
