//! GraphQL takes one JSON operation by POST. The envelope sees to `no-store`, stacks and SQL.

use http::Method;
use serde_json::json;

use super::expect::{expect, insist};
use crate::document::items;
use crate::verdict::{Passed, Unmet, Verdict};
use crate::web::call::Call;
use crate::web::media::{Body, MULTIPART};
use crate::web::probe::Probe;
use crate::web::transport::Reply;

const REFUSALS: &[u16] = &[400, 403];
const QUERY: &str = "{ __typename }";
const MARKER: &str = "ztrial-private-input";

pub(super) async fn check(probe: &Probe<'_>) -> Verdict {
    let valid = probe.sample();
    if valid.method != Method::POST {
        expect(probe, "an operation that is not posted", &valid.query("query", QUERY), REFUSALS)
            .await?;
        return Ok(Passed::new());
    }
    let operation = json!({"query": QUERY});
    let posted = valid.clone().raw_json(&operation);
    let usual = expect(probe, "one JSON operation", &posted, &[200]).await?;

    let by_get = valid.clone().method(Method::GET).query("query", QUERY);
    insist(probe, "an operation by GET", &by_get, REFUSALS).await?;
    insist(probe, "a batch", &valid.clone().raw_json(&json!([operation, operation])), REFUSALS)
        .await?;
    let upload = json!({"operations": operation.to_string(), "map": "{}"});
    let (multipart, parts) =
        Body::new(MULTIPART, json!(true)).encode(MULTIPART, &upload, &probe.settings.schemas);
    insist(probe, "a multipart operation", &valid.clone().raw(&multipart, parts), REFUSALS).await?;

    let mistyped = json!({"query": "query($a: Boolean!) { __typename @skip(if: $a) }", "variables": {"a": MARKER}});
    let mistyped = valid.clone().raw_json(&mistyped);
    let reply = probe.send(&mistyped).await?;
    probe.require_sound(&mistyped, &reply)?;
    if String::from_utf8_lossy(reply.body()).contains(MARKER) {
        return Err(probe.fail("an error must not repeat the input", &mistyped, &reply));
    }

    // The user's own operation is the only one that can make a field fail.
    let reply = probe.send(&valid).await?;
    probe.require_sound(&valid, &reply)?;
    check_field_errors(probe, &valid, &reply)?;
    probe.show(&usual);
    Ok(Passed::new())
}

fn check_field_errors(probe: &Probe, call: &Call, reply: &Reply) -> Result<(), Unmet> {
    let body = reply.json().unwrap_or_default();
    let is_of_a_field = items(&body["errors"]).iter().any(|error| error["path"].is_array());
    if is_of_a_field && reply.status() != 200 {
        return Err(probe.fail("a field's error must get 200", call, reply));
    }
    Ok(())
}
