//! The two ways in which a connection starts.

use serde_json::{Value, json};

use super::connection::{Connection, client_info};
use super::version::ProtocolVersion;
use crate::document::{excerpt, items};

/// What a server says of itself.
#[derive(Clone, Debug)]
pub(super) struct Greeting {
    pub(super) version: ProtocolVersion,
    pub(super) capabilities: Value,
    /// `{name, version}`, or `null` where the protocol lets a server leave it out.
    pub(super) server_info: Value,
}

/// Starts with the handshake of `wanted`. Up to 2025-11-25 the server may choose another version.
pub(super) async fn greet(
    connection: &mut Connection,
    wanted: ProtocolVersion,
) -> Result<Greeting, String> {
    let greeting = match wanted.is_stateless() {
        true => discover(connection, wanted).await?,
        false => initialize(connection, wanted).await?,
    };
    if !greeting.capabilities.is_object() {
        return Err("its answer has no `capabilities`".into());
    }
    Ok(greeting)
}

async fn initialize(
    connection: &mut Connection,
    wanted: ProtocolVersion,
) -> Result<Greeting, String> {
    let params = json!({"protocolVersion": wanted.as_str(), "capabilities": {}, "clientInfo": client_info()});
    let mut result = result_of(connection, "initialize", params).await?;
    let named = &result["protocolVersion"];
    let version = named.as_str().and_then(|date| date.parse::<ProtocolVersion>().ok());
    let version = version.filter(|version| !version.is_stateless()).ok_or_else(|| {
        format!(
            "initialize gave the version {}, which has no such handshake",
            excerpt(&named.to_string(), 40)
        )
    })?;
    if !["name", "version"].iter().all(|key| result["serverInfo"][key].is_string()) {
        return Err("initialize gave no `serverInfo` with a name and a version".into());
    }
    connection.speak(version);
    connection.notify("notifications/initialized", json!({})).await?;
    Ok(Greeting {
        version,
        capabilities: result["capabilities"].take(),
        server_info: result["serverInfo"].take(),
    })
}

async fn discover(
    connection: &mut Connection,
    version: ProtocolVersion,
) -> Result<Greeting, String> {
    connection.speak(version);
    let result = result_of(connection, "server/discover", json!({})).await?;
    let supported = &result["supportedVersions"];
    if !items(supported).iter().any(|date| date == version.as_str()) {
        return Err(format!(
            "server/discover gave the versions {}",
            excerpt(&supported.to_string(), 200)
        ));
    }
    let server_info = result["_meta"]["io.modelcontextprotocol/serverInfo"].clone();
    Ok(Greeting { version, capabilities: result["capabilities"].clone(), server_info })
}

/// The result is an object.
async fn result_of(
    connection: &mut Connection,
    method: &str,
    params: Value,
) -> Result<Value, String> {
    match connection.ask(method, params).await {
        Ok(Ok(result)) if result.is_object() => Ok(result),
        Ok(Ok(_)) => Err(format!("the result of {method} is no object")),
        Ok(Err(refusal)) => Err(format!("{method} gave {refusal}")),
        Err(why) => Err(format!("{method} got no answer: {why}")),
    }
}
