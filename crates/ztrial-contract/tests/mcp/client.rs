//! One call at a time.

use serde_json::json;
use ztrial_contract::mcp::{Client, Outcome, Server};

use crate::notes::Notes;

type Assertion = fn(&Outcome) -> &Outcome;

#[tokio::test]
async fn a_tool_a_prompt_and_a_resource_are_called_and_asserted_on() {
    let mut client =
        Client::connect(Notes { version: "2026-07-28", fault: "" }.in_memory()).await.unwrap();
    let added = client.call_tool("add", json!({"note": {"title": "Tea"}})).await.unwrap();
    added
        .assert_contains(&json!({"saved": true}))
        .assert_value(&json!({"saved": true, "count": 1.0}));
    assert_eq!(added.progress(), 1);
    let refused = client.call_tool("add", json!({})).await.unwrap();
    refused.assert_error("not valid");
    assert_eq!(client.call_tool("lost", json!({})).await.unwrap().error_code(), Some(-32601));
    client.get_prompt("review", json!({})).await.unwrap().assert_text("Review it");
    assert_eq!(client.read_resource("notes://all").await.unwrap().text(), "notes://all");
    client.close().await;

    let wrong: [(&Outcome, Assertion, &str); 6] = [
        (&added, |it| it.assert_value(&json!({"saved": true})), "its value must be"),
        (&added, |it| it.assert_contains(&json!({"count": 2})), "must contain"),
        (&added, |it| it.assert_text("lost"), "must hold \"lost\""),
        (&added, |it| it.assert_error(""), "it must be an error"),
        (&refused, |it| it.assert_text("not valid"), "it must succeed"),
        (&refused, |it| it.assert_error("other"), "must hold \"other\""),
    ];
    for (outcome, assertion, text) in wrong {
        let panic = std::panic::catch_unwind(|| assertion(outcome).is_error()).unwrap_err();
        let message = panic.downcast_ref::<String>().unwrap();
        assert!(
            message.starts_with("tool:add: ")
                && message.contains(text)
                && message.ends_with("in-memory"),
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_server_that_does_not_answer_is_an_error() {
    let error = Client::connect(Server::in_memory(async |_| ())).await.unwrap_err();
    assert!(error.to_string().contains("closed the connection"), "{error}");
}
