//! A script as JSON.

mod conditions;
mod reply;
mod routes;
mod source;
mod values;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use self::routes::RouteReader;
use self::source::Source;
use self::values::present;
use super::{Chosen, Cors, Limits, Script};
use crate::text::count_values;
use crate::{Error, ErrorCode};

pub(crate) const VERSION: u32 = 1;
/// By default a script holds 16 MiB of bodies, and JSON can take six bytes to spell one.
const MAX_MEBIBYTES: u64 = 128;
const MAX_CORS_ORIGINS: usize = 1000;

impl Script {
    /// Reads a script from a file of at most 128 MiB, in the format of `ztrial fake`. It has no
    /// lifetime limit unless it sets one.
    ///
    /// # Errors
    /// [`ErrorCode::InvalidScript`], with the line, the column and the cause.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let refuse = |cause: String| ErrorCode::InvalidScript.because(cause);
        let mut bytes = Vec::new();
        let file = std::fs::File::open(path);
        file.and_then(|file| file.take((MAX_MEBIBYTES << 20) + 1).read_to_end(&mut bytes))
            .map_err(|error| refuse(format!("cannot read {name}")).caused_by(error))?;
        if bytes.len() as u64 > MAX_MEBIBYTES << 20 {
            return Err(refuse(format!("{name} is larger than {MAX_MEBIBYTES} MiB")));
        }
        let json = String::from_utf8(bytes).map_err(|error| {
            refuse(format!("{name} must be saved as UTF-8")).caused_by(error.utf8_error())
        })?;
        read(&json, &name, path)
    }

    /// As [`Script::from_file`], for the text of a file. `name` stands for it in messages, and a
    /// `bodyFile` is looked for beside `name`.
    ///
    /// # Errors
    /// The same.
    pub fn from_json(json: &str, name: &str) -> Result<Self, Error> {
        read(json, name, Path::new(name))
    }
}

fn read(json: &str, name: &str, path: &Path) -> Result<Script, Error> {
    let source = Source { text: json.trim_start_matches('\u{feff}'), name };
    // Apart from the rest, so that a newer file is refused for its version and not for its keys.
    check_version(source)?;
    let file: File<'_> = source.parse(source.text)?;
    let mut script = Script::new();
    script.settings.limits = file.limits();
    script.settings.cors = file.cors.map_or(Ok(Cors::Off), |value| read_cors(source, value))?;
    script.settings.origin = file.origin;
    script.settings.recorded_from = file.recorded_from;

    let limits = Limits::new(script.settings.limits, None);
    if let Err((setting, cause)) = script.settings.validate(&limits) {
        let values: BTreeMap<String, &RawValue> = source.parse(source.text)?;
        let value = values.get(setting.key).unwrap_or(&file.routes);
        return Err(source.refuse(value, &format!("\"{}\": {cause}", setting.key)));
    }
    let directory = path.parent().unwrap_or(Path::new(""));
    script.routes = RouteReader::new(source, directory, limits).read(file.routes)?;
    Ok(script)
}

fn check_version(source: Source<'_>) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Versioned<'a> {
        #[serde(borrow)]
        version: Option<&'a RawValue>,
    }

    // serde would also read a struct from a list.
    if !source.text.trim_start().starts_with('{') {
        source.parse::<BTreeMap<String, IgnoredAny>>(source.text)?;
    }
    let Some(value) = source.parse::<Versioned<'_>>(source.text)?.version else { return Ok(()) };
    match source.parse(value.get())? {
        VERSION => Ok(()),
        found => {
            let cause = format!("\"version\": this release reads {VERSION}, not {found}");
            Err(source.refuse(value, &cause))
        }
    }
}

fn read_cors<'a>(source: Source<'a>, value: &'a RawValue) -> Result<Cors, Error> {
    match value.get() {
        "true" => Ok(Cors::AnyOrigin),
        "false" => Ok(Cors::Off),
        list if list.starts_with('[') && count_values(list) <= MAX_CORS_ORIGINS => {
            source.parse(list).map(Cors::Origins)
        }
        _ => {
            let cause =
                format!("\"cors\": give true, or a list of under {MAX_CORS_ORIGINS} origins");
            Err(source.refuse(value, &cause))
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object with \"routes\"")]
struct File<'a> {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(borrow)]
    routes: &'a RawValue,
    origin: Option<String>,
    recorded_from: Option<String>,
    #[serde(borrow)]
    cors: Option<&'a RawValue>,
    default_limits: Option<bool>,
    timeout_ms: Option<u64>,
    #[serde(default, deserialize_with = "present")]
    request_timeout_ms: Option<Option<u64>>,
    #[serde(default, deserialize_with = "present")]
    max_delay_ms: Option<Option<u64>>,
    #[serde(default, deserialize_with = "present")]
    max_calls: Option<Option<usize>>,
    max_body_bytes: Option<usize>,
    max_response_bytes: Option<usize>,
    max_concurrent: Option<usize>,
}

impl File<'_> {
    fn limits(&self) -> Chosen {
        let time = |millis: Option<u64>| millis.map(Duration::from_millis);
        Chosen {
            has_no_defaults: self.default_limits == Some(false),
            lifetime: Some(time(self.timeout_ms)),
            request_timeout: self.request_timeout_ms.map(time),
            delay: self.max_delay_ms.map(time),
            calls: self.max_calls,
            body_bytes: self.max_body_bytes,
            response_bytes: self.max_response_bytes,
            concurrent: self.max_concurrent,
        }
    }
}
