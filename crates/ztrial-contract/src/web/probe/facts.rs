//! What a row says beside its verdict.

use std::collections::BTreeMap;

use serde_json::Value;
use ztrial_schema::TestResult;

#[derive(Default)]
pub(in crate::web) struct Facts {
    pub(super) http_status: Option<u16>,
    pub(super) error_code: Option<String>,
    pub(super) metadata: BTreeMap<String, Value>,
}

impl Facts {
    pub(in crate::web) fn onto(self, row: TestResult) -> TestResult {
        row.with_http_status(self.http_status)
            .with_error_code(self.error_code)
            .with_metadata(self.metadata)
    }
}
