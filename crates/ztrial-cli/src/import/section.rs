//! Takes the keys of nextest's file one by one, so that those which are left can be named.

use std::cell::RefCell;
use std::time::Duration;

use serde::de::DeserializeOwned;
use toml::{Table, Value};

/// A key's path, and what is wrong with its value.
pub(super) type Converting<T> = Result<T, String>;

/// One table. When it is dropped, the keys that nobody took count as not carried.
pub(super) struct Section<'a> {
    path: String,
    table: Table,
    not_carried: &'a RefCell<Vec<String>>,
}

impl<'a> Section<'a> {
    pub(super) fn root(table: Table, not_carried: &'a RefCell<Vec<String>>) -> Self {
        Self { path: String::new(), table, not_carried }
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.table.contains_key(key)
    }

    pub(super) fn has_table(&self, key: &str) -> bool {
        self.table.get(key).is_some_and(Value::is_table)
    }

    pub(super) fn keys(&self) -> Vec<String> {
        self.table.keys().cloned().collect()
    }

    pub(super) fn take<T: DeserializeOwned>(&mut self, key: &str) -> Converting<Option<T>> {
        let value = self.table.remove(key).map(Value::try_into).transpose();
        value.map_err(|error: toml::de::Error| self.mistake(key, error.message()))
    }

    pub(super) fn require<T: DeserializeOwned>(&mut self, key: &str) -> Converting<T> {
        self.take(key)?.ok_or_else(|| self.mistake(key, "it is missing"))
    }

    pub(super) fn take_duration(&mut self, key: &str) -> Converting<Option<Duration>> {
        let text: Option<String> = self.take(key)?;
        let parsed = text.map(|text| humantime::parse_duration(text.trim())).transpose();
        parsed.map_err(|error| self.mistake(key, &error.to_string()))
    }

    /// A table that is missing gives an empty section.
    pub(super) fn section(&mut self, key: &str) -> Converting<Self> {
        let table = self.take(key)?.unwrap_or_default();
        Ok(Self { path: self.path_of(key), table, not_carried: self.not_carried })
    }

    /// The tables of an array, which count from 1.
    pub(super) fn sections(&mut self, key: &str) -> Converting<Vec<Self>> {
        let tables: Vec<Table> = self.take(key)?.unwrap_or_default();
        let section = |(table, number): (Table, usize)| Self {
            path: format!("{}[{number}]", self.path_of(key)),
            table,
            not_carried: self.not_carried,
        };
        Ok(tables.into_iter().zip(1..).map(section).collect())
    }

    /// Takes a key that ztrial lacks. It is carried only if it asks for `usual`, which ztrial does.
    pub(super) fn expect(&mut self, key: &str, usual: impl Into<Value>, otherwise: &str) {
        if self.table.remove(key).is_some_and(|value| value != usual.into()) {
            self.leave_out(key, otherwise);
        }
    }

    /// `why` says what ztrial does instead.
    pub(super) fn leave_out(&self, key: &str, why: &str) {
        self.not_carried.borrow_mut().push(format!("`{}`: {why}", self.path_of(key)));
    }

    pub(super) fn mistake(&self, key: &str, why: &str) -> String {
        format!("`{}`: {}", self.path_of(key), why.trim_end())
    }

    fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }
}

impl Drop for Section<'_> {
    fn drop(&mut self) {
        for key in self.table.keys() {
            self.leave_out(key, "ztrial has no such setting");
        }
    }
}
