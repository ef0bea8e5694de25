//! A server for `fixtures/formats/mcp-fixtures-v1.json`, with faults that can be switched on. It
//! writes JSON-RPC by hand, since an SDK would not let it misbehave.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::time::{Instant, sleep_until};

/// What outlives a restart.
#[derive(Default)]
pub(crate) struct Store {
    pub(crate) starts: u32,
    pub(crate) requests: Vec<Value>,
    journal: Vec<Value>,
}

struct Library {
    fault: &'static str,
    store: Arc<Mutex<Store>>,
    was_cancelled: bool,
    /// The answer of a slow call, and when it is due.
    slow: Option<(Instant, Value)>,
}

pub(crate) async fn serve(
    stream: DuplexStream,
    fault: &'static str,
    store: Arc<Mutex<Store>>,
) -> Option<()> {
    {
        let mut store = store.lock().unwrap();
        store.starts += 1;
        store.journal.retain(|_| fault != "forgets");
        (fault != "starts once" || store.starts == 1).then_some(())?;
    }
    let (reader, mut writer) = tokio::io::split(stream);
    let (mut lines, mut library) = (
        BufReader::new(reader).lines(),
        Library { fault, store, was_cancelled: false, slow: None },
    );
    loop {
        let due = library.slow.as_ref().map(|it| it.0);
        let messages = tokio::select! {
            line = lines.next_line() => library.take(&serde_json::from_str(&line.ok()??).unwrap())?,
            () = sleep_until(due.unwrap_or(Instant::now())), if due.is_some() => vec![library.slow.take()?.1],
        };
        for mut message in messages {
            message["jsonrpc"] = "2.0".into();
            writer.write_all(format!("{message}\r\n").as_bytes()).await.ok()?;
        }
    }
}

impl Library {
    /// `None` ends the server.
    fn take(&mut self, request: &Value) -> Option<Vec<Value>> {
        self.store.lock().unwrap().requests.push(request.clone());
        let (fault, params, id) = (self.fault, &request["params"], &request["id"]);
        let result = match request["method"].as_str()? {
            "initialize" => {
                let mut capabilities = json!({"tools": {}, "resources": {}, "prompts": {}});
                capabilities
                    .as_object_mut()?
                    .retain(|key, _| fault != "no prompts" || key != "prompts");
                let version = if fault == "other version" { "2.0" } else { "1.0" };
                json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": {"name": "library", "version": version}})
            }
            "notifications/cancelled" => {
                self.was_cancelled = true;
                self.slow.take_if(|_| fault != "ignores cancel");
                return Some(Vec::new());
            }
            _ if id.is_null() => return Some(Vec::new()),
            "tools/list" => {
                self.page(params["cursor"].as_str().map_or(0, |it| it.parse().unwrap()))
            }
            "prompts/list" if fault != "no prompts" => json!({"prompts": [{"name": "review"}]}),
            "prompts/get" if fault != "prompt error" => {
                json!({"messages": [{"role": "user", "content": {"type": "text", "text": "Review it"}}]})
            }
            "resources/list" => {
                json!({"resources": [{"uri": "status://now"}, {"uri": "ui://shelf"}]})
            }
            "resources/read" if fault == "empty app" && params["uri"] == "ui://shelf" => {
                json!({"contents": []})
            }
            "resources/read" => {
                let instance = if fault == "new instance" {
                    self.store.lock().unwrap().journal.len()
                } else {
                    0
                };
                let release = if fault == "old release" { "library@0.9" } else { "library@1.0" };
                json!({"contents": [{"uri": params["uri"], "text": json!({"instanceId": instance, "release": release}).to_string()}]})
            }
            "tools/call" => return self.call(id, params),
            _ => {
                return Some(vec![
                    json!({"id": id, "error": {"code": -32601, "message": "no such thing"}}),
                ]);
            }
        };
        Some(vec![json!({"id": id, "result": result})])
    }

    /// One tool on each page.
    fn page(&self, number: usize) -> Value {
        let fault = self.fault;
        let found = json!({
            "type": "object", "properties": {"count": {"type": "integer"}, "took": {}},
            "required": if fault == "new field" { json!(["count", "took"]) } else { json!(["count"]) },
            "additionalProperties": fault != "closed schema",
        });
        let query = json!({"type": "object", "required": ["query"], "properties": {"query": {"type": "string", "enum": ["dune", "slow"]}, "limit": {"type": "integer"}}});
        let job = json!({"type": "object", "properties": {"revision": {"type": "integer"}, "journal": {}, "replayed": {}, "code": {}}, "additionalProperties": fault == "open job"});
        let flag = if fault == "bad input schema" { "bool" } else { "boolean" };
        let mut tools = vec![
            json!({"name": "search", "inputSchema": query, "outputSchema": found}),
            json!({"name": "job", "inputSchema": {"type": "object"}, "outputSchema": job}),
            json!({"name": "time", "inputSchema": {"type": "object", "properties": {}}}),
            json!({"name": "wipe", "inputSchema": {"type": "object", "properties": {"all": {"type": flag}}}}),
        ];
        tools.extend(
            (fault == "new tool")
                .then(|| json!({"name": "surprise", "inputSchema": {"type": "object"}})),
        );
        tools.retain(|it| fault != "lost tool" || it["name"] != "time");
        let next = (number + 1 < tools.len() || fault == "endless pages")
            .then(|| (number + 1).to_string());
        json!({"tools": Vec::from_iter(tools.get(number)), "nextCursor": next})
    }

    fn call(&mut self, id: &Value, params: &Value) -> Option<Vec<Value>> {
        let (fault, input) = (self.fault, &params["arguments"]);
        let answer = |result: Value| json!({"id": id, "result": result});
        let structured = |it: Value| {
            answer(
                json!({"content": [{"type": "text", "text": it.to_string()}], "structuredContent": it}),
            )
        };
        let refusal = answer(json!({"content": [], "isError": true}));
        let is_valid = (input["query"] == "dune"
            || (fault == "needs nothing" && input["query"].is_null()))
            && (fault == "takes any type" || input.get("limit").is_none_or(Value::is_u64));
        Some(vec![match params["name"].as_str()? {
            "search" if fault == "exits" => return None,
            "search" if fault == "stalls" => return Some(Vec::new()),
            "search" if input["query"] == "slow" => {
                self.slow = Some((
                    Instant::now() + Duration::from_secs(1),
                    structured(json!({"count": 0})),
                ));
                return Some(Vec::new());
            }
            "search"
                if !is_valid
                    || fault == "always errs"
                    || (fault == "breaks on cancel" && self.was_cancelled) =>
            {
                refusal
            }
            "search" if fault != "only text" => structured(
                json!({"count": if fault == "wrong type" { json!("2") } else { json!(2) }, "took": 1}),
            ),
            "time" if fault == "bad content" => answer(json!({"content": [7]})),
            "job" => {
                let progress = json!({"method": "notifications/progress", "params": {"progressToken": params["_meta"]["progressToken"], "progress": 1}});
                let mut messages = vec![progress.clone(), progress, structured(self.job(input))];
                messages.swap(if fault == "late progress" { 1 } else { 2 }, 2);
                return Some(messages);
            }
            _ => answer(json!({"content": [{"type": "text", "text": "noon"}]})),
        }])
    }

    fn job(&self, input: &Value) -> Value {
        let (fault, step, journal) =
            (self.fault, &input["step"], &mut self.store.lock().unwrap().journal);
        if step == "huge" {
            return json!({"code": "budget", "revision": journal.len() + usize::from(fault == "spends anyway")});
        }
        let earlier = journal.iter().position(|it| it == step).filter(|_| fault != "repeats");
        journal.extend((earlier.is_none() && !step.is_null()).then(|| step.clone()));
        let mut result = json!({"revision": earlier.map_or(journal.len(), |at| at + 1), "journal": journal, "replayed": earlier.is_some()});
        match (fault, step.as_str()) {
            ("wrong phase", Some("run")) => result["revision"] = 9.into(),
            ("phase misfit", Some("one")) => result["revision"] = "3".into(),
            ("short journal", Some("end")) | ("no notice", Some("queue")) => {
                result["journal"] = json!([])
            }
            _ => {}
        }
        result
    }
}
