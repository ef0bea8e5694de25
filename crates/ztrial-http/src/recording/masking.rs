//! Takes the credentials out of what is recorded.
//!
//! A value is masked for its name, and is then known. A second pass masks each known value wherever
//! else it stands: in a path, say, or in an earlier response.

use std::borrow::Cow;
use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, BuildError, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::names::Names;
use crate::script::MASK;
use crate::text::as_json;

/// Anything shorter would also blank out parts of ordinary values.
const SHORTEST_KNOWN: usize = 6;
/// Up to this length, letters alone are likely to be an ordinary word.
const LONGEST_WORD: usize = 15;

/// How sure it is that what a name suggests is a credential.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    /// The client has sent it.
    Firm,
    /// It is a cookie or comes from the service, and could be a setting or a description.
    Weak,
}

pub(super) struct Masker<'a> {
    pub(super) names: &'a Names,
    learnt: BTreeSet<String>,
    known: Option<AhoCorasick>,
}

impl<'a> Masker<'a> {
    pub(super) fn new(names: &'a Names) -> Self {
        Self { names, learnt: BTreeSet::new(), known: None }
    }

    /// From now on, masks the values that it has met so far, also as a URL or JSON spells them.
    pub(super) fn begin_second_pass(&mut self) -> Result<(), BuildError> {
        let spellings = self.learnt.iter().flat_map(|secret| {
            let in_form: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            let in_json = Value::from(secret.as_str()).to_string();
            let in_json = in_json[1..in_json.len() - 1].to_owned();
            [secret.clone(), in_form.replace('+', "%20"), in_form, in_json]
        });
        let spellings = BTreeSet::from_iter(spellings);
        let known =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings)?;
        self.known = Some(known);
        Ok(())
    }

    /// What stands in the file for a credential.
    pub(super) fn hide(&mut self, secret: &str, evidence: Evidence) -> String {
        let is_a_word = secret.len() <= LONGEST_WORD && secret.chars().all(char::is_alphabetic);
        if secret.len() >= SHORTEST_KNOWN && (evidence == Evidence::Firm || !is_a_word) {
            self.learnt.insert(secret.into());
        }
        // That a credential is empty is no secret, and a mask would not fit it.
        if secret.is_empty() { String::new() } else { MASK.into() }
    }

    pub(super) fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let Some(known) = &self.known else { return bytes.to_vec() };
        let mut masked = Vec::new();
        known.replace_all_with_bytes(bytes, &mut masked, |_, _, masked| {
            masked.extend_from_slice(MASK.as_bytes());
            true
        });
        masked
    }

    /// Text under a name that says nothing.
    pub(super) fn text(&mut self, text: &str, evidence: Evidence) -> String {
        let is_in_a_token = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        for word in text.split(|c| !is_in_a_token(c)).map(|word| word.trim_end_matches('.')) {
            // A JSON Web Token, whose first part is an object in base64.
            if word.starts_with("eyJ") && word.matches('.').count() >= 2 {
                self.hide(word, Evidence::Firm);
            }
        }
        let text = self.url_parameters(text, evidence);
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into()
    }

    /// Masks each `name=value` of a query, a fragment or a form whose name is a credential's.
    fn url_parameters(&mut self, text: &str, evidence: Evidence) -> String {
        let mut masked = String::with_capacity(text.len());
        for piece in text.split_inclusive(['?', '&', '#']) {
            let ends_a_pair = |c: char| c.is_whitespace() || "?&#\"'<>\\".contains(c);
            let (pair, rest) = piece.split_at(piece.find(ends_a_pair).unwrap_or(piece.len()));
            // Base64 ends in `=`, and may spell any word before that.
            let found = pair.split_once('=').filter(|(_, value)| !value.starts_with('='));
            match found.filter(|(name, _)| self.names.is_credential_in_head(&decoded(name))) {
                Some((name, value)) => {
                    self.hide(&decoded(value), evidence);
                    masked += &format!("{name}={}{rest}", self.hide(value, evidence));
                }
                None => masked += piece,
            }
        }
        masked
    }

    pub(super) fn text_or_json(&mut self, text: &str, evidence: Evidence) -> String {
        match as_json(text.as_bytes()) {
            Some(json) => self.json(json, evidence),
            None => self.text(text, evidence),
        }
    }

    /// A header other than `Set-Cookie`.
    pub(super) fn header(&mut self, name: &str, value: &str, evidence: Evidence) -> String {
        if !self.names.is_credential_in_head(name) {
            return self.text(value, evidence);
        }
        if name == "cookie" {
            for (_, value) in value.split(';').filter_map(|cookie| cookie.split_once('=')) {
                self.cookie_value(value);
            }
            return self.hide(value, Evidence::Weak);
        }
        let is_a_scheme = |word: &str| name == "authorization" && word.len() <= 20;
        let Some((scheme, secret)) = value.split_once(' ').filter(|(word, _)| is_a_scheme(word))
        else {
            return self.hide(value, evidence);
        };
        if scheme.eq_ignore_ascii_case("basic") {
            self.basic_credentials(secret);
        }
        format!("{} {}", self.text(scheme, evidence), self.hide(secret, evidence))
    }

    fn basic_credentials(&mut self, encoded: &str) {
        let Ok(pair) = STANDARD.decode(encoded.trim()) else { return };
        let pair = String::from_utf8_lossy(&pair);
        self.hide(&pair, Evidence::Firm);
        match pair.split_once(':') {
            // Some services take their key as the user's name.
            Some((key, "")) => self.hide(key, Evidence::Firm),
            Some((_, password)) => self.hide(password, Evidence::Firm),
            None => return,
        };
    }

    pub(super) fn set_cookie(&mut self, line: &str) -> String {
        let mut parts = line.split(';');
        let pair = parts.next().unwrap_or_default();
        let (name, value) = pair.split_at(pair.find('=').map_or(0, |at| at + 1));
        let mut masked = format!("{name}{}", self.cookie_value(value));
        let removes_it = value.is_empty() || line.contains("1970 ");
        for attribute in parts {
            // The date would pass, and the recording would then stop working.
            if removes_it || !attribute.trim().to_ascii_lowercase().starts_with("expires=") {
                masked += &format!(";{}", self.text(attribute, Evidence::Weak));
            }
        }
        masked
    }

    fn cookie_value(&mut self, value: &str) -> String {
        let value = value.trim().trim_matches('"');
        self.hide(&decoded(value), Evidence::Weak);
        self.hide(value, Evidence::Weak)
    }

    /// `json` is valid. All but the masked values stays as it is spelled.
    pub(super) fn json(&mut self, json: &str, evidence: Evidence) -> String {
        let mut masked = String::with_capacity(json.len());
        // For each object or list that is open, the key that it stands under.
        let mut around: Vec<String> = Vec::new();
        let mut key = String::new();
        let mut rest = json;
        while !rest.is_empty() {
            let token;
            (token, rest) = rest.split_at(token_length(rest));
            let mut replacement = None;
            match token.as_bytes()[0] {
                b'{' | b'[' => around.push(key.clone()),
                b'}' | b']' => key = around.pop().unwrap_or_default(),
                b'"' => {
                    // Half of a surrogate pair is valid here, but is not text.
                    let text = serde_json::from_str(token).unwrap_or_else(|_| token.to_owned());
                    let changed = if rest.trim_start().starts_with(':') {
                        key.clone_from(&text);
                        self.name(&text)
                    } else {
                        self.json_string(
                            &text,
                            around.last().map_or("", String::as_str),
                            &key,
                            evidence,
                        )
                    };
                    replacement = (changed != text).then(|| Value::from(changed));
                }
                b'0'..=b'9' if self.names.is_numeric_credential(&key, token) => {
                    let mask = self.hide(token, evidence);
                    // A client has to read a response's number as one.
                    replacement =
                        Some(if evidence == Evidence::Weak { 0.into() } else { mask.into() });
                }
                _ => {}
            }
            match replacement {
                Some(value) => masked += &value.to_string(),
                None => masked += token,
            }
        }
        masked
    }

    /// That of a key or a field. A password may be the word `password`, and that name must stay.
    pub(super) fn name(&mut self, name: &str) -> String {
        let is_words = name.chars().all(|c| c.is_alphabetic() || "_-".contains(c));
        if is_words { name.into() } else { self.text(name, Evidence::Weak) }
    }

    fn json_string(&mut self, text: &str, owner: &str, key: &str, evidence: Evidence) -> String {
        match self.names.is_credential_in(owner, key) {
            true => self.hide(text, evidence),
            false => self.text_or_json(text, evidence),
        }
    }
}

fn decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text).decode_utf8_lossy()
}

/// Of the string, the number or the single other character that `json` starts with.
fn token_length(json: &str) -> usize {
    let bytes = json.as_bytes();
    match bytes[0] {
        b'"' => {
            let mut at = 1;
            while bytes[at] != b'"' {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            at + 1
        }
        b'-' | b'0'..=b'9' => json.find(|c| !"+-.eE0123456789".contains(c)).unwrap_or(json.len()),
        _ => 1,
    }
}
