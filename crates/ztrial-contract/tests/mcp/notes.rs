//! A server that speaks one given version of the protocol, and nothing else.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use ztrial_contract::mcp::Server;

pub(crate) const FIXTURES: &str = "
tool:add: {input: {note: {title: Tea, tags: [hot]}, shelf: ' A'}, expected: {saved: true}}
prompt:review: {text: Review}
resource:notes://all: {}
template:notes://by-title/{title}: {input: {title: green tea}, text: green%20tea}";

/// The calls under the fault `exists`, which one test has.
static ADDED: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy)]
pub(crate) struct Notes {
    pub(crate) version: &'static str,
    pub(crate) fault: &'static str,
}

impl Notes {
    pub(crate) fn in_memory(self) -> Server {
        Server::in_memory(move |stream| async move {
            let (reader, mut writer) = tokio::io::split(stream);
            let mut lines = BufReader::new(reader).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                for message in self.take(&serde_json::from_str(&line).unwrap()) {
                    writer.write_all(format!("{message}\n").as_bytes()).await.unwrap();
                }
            }
        })
    }

    pub(crate) fn is_stateless(self) -> bool {
        self.version >= "2026"
    }

    /// What it sends for a message, with any answer last.
    pub(crate) fn take(self, request: &Value) -> Vec<Value> {
        let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else {
            return Vec::new();
        };
        let mut messages = Vec::new();
        if method == "tools/call" {
            let params = json!({"progressToken": request["params"]["_meta"]["progressToken"], "progress": 1});
            messages.push(
                json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}),
            );
        }
        messages.push(match self.result(method, &request["params"]) {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(code) => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": "not so"}})
            }
        });
        messages
    }

    fn result(self, method: &str, params: &Value) -> Result<Value, i32> {
        let meta = |key: &str| &params["_meta"][format!("io.modelcontextprotocol/{key}")];
        if self.is_stateless()
            && (meta("protocolVersion") != self.version || !meta("clientCapabilities").is_object())
        {
            return Err(-32602);
        }
        let capabilities = json!({"tools": {}, "prompts": {}, "resources": {}});
        let info = json!({"name": "notes", "version": "3"});
        Ok(match method {
            "initialize" if !self.is_stateless() => {
                json!({"protocolVersion": self.version, "capabilities": capabilities, "serverInfo": info})
            }
            "server/discover" if self.is_stateless() => {
                let meta = json!({"io.modelcontextprotocol/serverInfo": info});
                json!({"supportedVersions": [self.version], "capabilities": capabilities, "_meta": meta})
            }
            "tools/list" => json!({"tools": [{"name": "add", "inputSchema": self.input_schema()}]}),
            "prompts/list" => json!({"prompts": [{"name": "review"}]}),
            "resources/list" => json!({"resources": [{"uri": "notes://all"}]}),
            "resources/templates/list" if self.fault == "template error" => return Err(-32603),
            "resources/templates/list" => {
                json!({"resourceTemplates": [{"uriTemplate": "notes://by-title/{title}"}]})
            }
            "prompts/get" if self.is_stateless() && params["requestState"].is_null() => {
                let wanted = if self.fault == "asks" {
                    json!({"name": {"method": "elicitation/create"}})
                } else {
                    json!({})
                };
                json!({"resultType": "input_required", "requestState": "again", "inputRequests": wanted})
            }
            "prompts/get" => {
                json!({"messages": [{"role": "user", "content": {"type": "text", "text": "Review it"}}]})
            }
            "resources/read"
                if self.fault == "empty template" && params["uri"] != "notes://all" =>
            {
                json!({"contents": []})
            }
            "resources/read" => {
                json!({"contents": [{"uri": params["uri"], "text": params["uri"]}]})
            }
            "tools/call" if params["name"] == "add" => self.add(&params["arguments"]),
            _ => return Err(-32601),
        })
    }

    fn input_schema(self) -> Value {
        let title = json!({"type": "string", "pattern": "^[\\w-.]+$"});
        let tags =
            json!({"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}]});
        let note = json!({"type": "object", "required": ["title"], "properties": {"title": title, "tags": tags}});
        let mut schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "required": ["note"], "definitions": {"Note": note},
            "properties": {"note": {"$ref": "#/definitions/Note"}, "shelf": {"type": "string", "x-mcp-header": "Shelf"}},
        });
        match self.fault {
            "lost reference" => schema["definitions"] = json!({}),
            "far reference" => {
                schema["definitions"]["Note"] = json!({"$ref": "https://example.test/note"})
            }
            "no object" => schema["type"] = json!(["object", "array"]),
            "bad header" => schema["properties"]["shelf"]["x-mcp-header"] = "a shelf".into(),
            _ => {}
        }
        schema
    }

    fn add(self, arguments: &Value) -> Value {
        let note = &arguments["note"];
        let is_a_tag = |tag: &Value| tag.is_string() || self.fault == "any tag";
        let is_valid = note.is_object()
            && (note["title"].is_string() || (self.fault == "no title" && note["title"].is_null()))
            && note
                .get("tags")
                .is_none_or(|tags| tags.as_array().is_some_and(|tags| tags.iter().all(is_a_tag)))
            && arguments.get("shelf").is_none_or(Value::is_string);
        // As a tool that has made the note already would.
        if self.fault == "exists" && ADDED.fetch_add(1, Ordering::Relaxed) > 0 {
            return json!({"isError": true, "content": [{"type": "text", "text": "it exists"}]});
        }
        let saved = json!({"saved": self.fault != "unsaved", "count": 1});
        let text = if is_valid { saved.to_string() } else { "the note is not valid".into() };
        json!({"isError": !is_valid, "content": [{"type": "text", "text": text}]})
    }
}
