//! Messages to and from the editor, each a `Content-Length` header and that much JSON.
//!
//! The types are those of `emmy_dap_types`. Its reader is not used, as it allocates whatever a
//! header asks for, and cannot say which request it failed to parse.

use emmy_dap_types::events::{Event, OutputEventBody};
use emmy_dap_types::types::OutputEventCategory;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::io::{BufRead, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};

const MAX_HEADER_BYTES: u64 = 4096;
const MAX_BODY_BYTES: u64 = 16 << 20;

/// The one thread that the editor is told of.
pub(super) const THREAD: i64 = 1;

/// A response's body, or why the request failed.
pub(super) type Answer = Result<Value, String>;

pub(super) fn body(body: impl Serialize) -> Answer {
    serde_json::to_value(body).map_err(|error| error.to_string())
}

#[derive(Default, Deserialize)]
pub(super) struct Request {
    seq: i64,
    pub command: String,
    #[serde(default)]
    arguments: Value,
}

impl Request {
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T, String> {
        let none = json!({});
        let given = Some(&self.arguments).filter(|given| !given.is_null());
        T::deserialize(given.unwrap_or(&none))
            .map_err(|error| format!("the arguments of {} are wrong: {error}", self.command))
    }
}

/// The next request, or `None` once no more can come. What is malformed is answered here.
pub(super) fn read_request(input: &mut impl BufRead, outbox: &Outbox) -> Option<Request> {
    let refuse = |cause| outbox.respond(&Request::default(), Err(cause));
    loop {
        // After a bad header, there is no telling where the next message starts.
        let message = read_message(input).map_err(refuse).ok()??;
        match serde_json::from_slice(&message) {
            Ok(request) => return Some(request),
            Err(error) => refuse(format!("a message is not a request: {error}")),
        }
    }
}

fn read_message(input: &mut impl BufRead) -> Result<Option<Vec<u8>>, String> {
    let Some(length) = read_header(input)? else {
        return Ok(None);
    };
    if length > MAX_BODY_BYTES {
        let limit = MAX_BODY_BYTES >> 20;
        return Err(format!("a message is over the limit of {limit} MiB"));
    }
    let mut message = Vec::new();
    let read = input.take(length).read_to_end(&mut message);
    if read.map_err(|error| error.to_string())? as u64 != length {
        return Err("a message is cut short".into());
    }
    Ok(Some(message))
}

/// Gives the length of the body.
fn read_header(input: &mut impl BufRead) -> Result<Option<u64>, String> {
    let mut length = None;
    let mut is_started = false;
    let mut header = input.take(MAX_HEADER_BYTES);
    for line in header.by_ref().lines() {
        let line = line.map_err(|error| format!("a header cannot be read: {error}"))?;
        if line.trim().is_empty() {
            if is_started {
                return length
                    .map(Some)
                    .ok_or("a header has no Content-Length".into());
            }
            continue;
        }
        is_started = true;
        let (name, value) = line
            .split_once(':')
            .ok_or("expected a Content-Length header, as in the Debug Adapter Protocol")?;
        if name.eq_ignore_ascii_case("Content-Length") {
            let value = value.trim().parse();
            length = Some(value.map_err(|_| "a Content-Length is not a number")?);
        }
    }
    match (header.limit(), is_started) {
        (0, _) => Err(format!("a header is over {MAX_HEADER_BYTES} bytes")),
        (_, true) => Err("a header is cut short".into()),
        (_, false) => Ok(None),
    }
}

struct Stream {
    output: Box<dyn Write + Send>,
    sent: i64,
}

/// Sends messages, from any thread.
#[derive(Clone)]
pub(super) struct Outbox(Arc<Mutex<Stream>>);

impl Outbox {
    pub fn new(output: impl Write + Send + 'static) -> Self {
        let output = Box::new(output);
        Self(Arc::new(Mutex::new(Stream { output, sent: 0 })))
    }

    pub fn respond(&self, request: &Request, answer: Answer) {
        let mut response = json!({
            "request_seq": request.seq,
            "command": request.command,
            "success": answer.is_ok(),
        });
        match answer {
            Ok(Value::Null) => {}
            Ok(body) => response["body"] = body,
            Err(cause) => {
                response["message"] = cause.into();
                response["body"] = json!({});
            }
        }
        self.send("response", response);
    }

    pub fn event(&self, event: Event) {
        self.send("event", json!(event));
    }

    pub fn output(&self, category: OutputEventCategory, output: String) {
        self.event(Event::Output(OutputEventBody {
            category: Some(category),
            output,
            ..OutputEventBody::default()
        }));
    }

    /// A line from the debugger itself.
    pub fn note(&self, line: &str) {
        self.output(OutputEventCategory::Console, format!("{line}\n"));
    }

    fn send(&self, kind: &str, mut message: Value) {
        remove_nulls(&mut message);
        let mut stream = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        stream.sent += 1;
        message["seq"] = stream.sent.into();
        message["type"] = kind.into();
        let message = message.to_string();
        let framed = format!("Content-Length: {}\r\n\r\n{message}", message.len());
        // If the editor has gone, its end of the input is about to close too.
        let _ = stream.output.write_all(framed.as_bytes());
        let _ = stream.output.flush();
    }
}

/// The schema leaves out an optional field. The one that may be null must then be there.
fn remove_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, field| !field.is_null() || name == "dataId");
            fields.values_mut().for_each(remove_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}
