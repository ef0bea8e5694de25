//! A form action takes a browser's own submission, and nothing else.

use serde_json::json;

use super::expect::{expect_refusal, insist};
use crate::verdict::{Passed, Verdict};
use crate::web::layers::layer::never_reached;
use crate::web::media::{Body, FORM, MULTIPART};
use crate::web::probe::Probe;

const MAX_BYTES: usize = 32 << 10;
const MAX_FIELDS: usize = 64;
/// A rule with a higher limit is tried at this one.
const LARGEST_FORM: usize = 64 << 20;

pub(super) async fn check(probe: &Probe<'_>) -> Verdict {
    let (valid, rule) = (probe.sample(), &probe.endpoint.rule);
    let usual = probe.send(&valid).await?;
    match probe.require_sound(&valid, &usual)? {
        _ if usual.status() == 303 => {}
        meaning if usual.status().is_client_error() && usual.status() != 415 => {
            return never_reached(probe, "its success path", meaning, &usual);
        }
        _ => return Err(probe.fail("a valid form must get 303", &valid, &usual)),
    }

    let (fields, none) = (valid.data(), json!({}));
    let encoded = |media_type| {
        let plain = Body::new(FORM, json!(true));
        let body = probe.declared_body().unwrap_or(&plain);
        body.encode(media_type, fields.unwrap_or(&none), &probe.settings.schemas)
    };
    insist(probe, "JSON", &valid.clone().raw_json(fields.unwrap_or(&none)), &[415]).await?;
    let (multipart, parts) = encoded(MULTIPART);
    insist(probe, "a multipart form", &valid.clone().raw(&multipart, parts), &[415]).await?;

    let (_, form) = encoded(FORM);
    let given: Vec<_> =
        form.split('&').filter(|field| !field.is_empty()).map(String::from).collect();
    let with =
        |more: Vec<String>| valid.clone().raw(FORM, [given.clone(), more].concat().join("&"));
    let repeated = given.first().map_or(vec!["ztrial=a".into(); 2], |first| vec![first.clone()]);
    let most_fields = rule.max_form_fields.unwrap_or(MAX_FIELDS).min(LARGEST_FORM / 16);
    let many = (given.len()..=most_fields).map(|number| format!("ztrial{number}=a")).collect();
    let most_bytes = rule.max_form_bytes.unwrap_or(MAX_BYTES).min(LARGEST_FORM);
    // An action that refuses an unknown field would refuse one of any size, and any number of them.
    let with_one_more = with(vec!["ztrial=a".into()]);
    let takes_more = probe.send(&with_one_more).await?.status() == 303;
    let long = vec![if takes_more {
        format!("ztrial={}", "a".repeat(most_bytes))
    } else {
        "&".repeat(most_bytes)
    }];
    for (what, call) in [
        ("another origin".into(), valid.clone().header("origin", "https://ztrial.invalid")),
        ("a token without its session".into(), valid.clone().with_only_its_token()),
        ("a repeated field".into(), with(repeated)),
        (format!("a form of more than {most_fields} fields"), with(many)),
        (format!("a form of more than {most_bytes} bytes"), with(long)),
    ] {
        let refusal = expect_refusal(probe, &what, &call, &usual).await?;
        if refusal.media_type() != "text/html" {
            return Err(probe.fail(&format!("{what} must be refused in HTML"), &call, &refusal));
        }
    }
    probe.show(&usual);
    Ok(Passed(
        (!takes_more)
            .then(|| "it refuses any unknown field, so its limit on fields cannot be seen".into()),
    ))
}
