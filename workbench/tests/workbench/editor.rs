//! An editor's end of the Debug Adapter Protocol.

use qvm_workbench::debugger::Debugger;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::thread::{self, JoinHandle};

pub struct Editor {
    requests: PipeWriter,
    messages: BufReader<PipeReader>,
    events: VecDeque<Value>,
    sent: i64,
    adapter: JoinHandle<()>,
}

impl Editor {
    /// `run` is what a launch runs.
    pub fn new(run: impl FnOnce(&Debugger) + Send + 'static) -> Self {
        let (input, requests) = io::pipe().unwrap();
        let (messages, output) = io::pipe().unwrap();
        let adapter = thread::spawn(move || {
            let debugger = Debugger::new(input, output, || ()).unwrap();
            if debugger.launch().is_some() {
                run(&debugger);
                debugger.finish(0, None);
            }
        });
        Self {
            requests,
            messages: BufReader::new(messages),
            events: VecDeque::new(),
            sent: 0,
            adapter,
        }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.requests.write_all(bytes).unwrap();
    }

    pub fn write_framed(&mut self, text: &str) {
        self.write(format!("Content-Length: {}\r\n\r\n{text}", text.len()).as_bytes());
    }

    fn read(&mut self) -> Value {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert_ne!(self.messages.read_line(&mut header).unwrap(), 0);
        }
        let length = header.strip_prefix("Content-Length:").unwrap().trim();
        let body = self.messages.by_ref().take(length.parse().unwrap());
        let message: Value = serde_json::from_reader(body).unwrap();
        // The schema lets no other field be null.
        let text = message.to_string().replace("\"dataId\":null", "");
        assert!(!text.contains("\":null"), "{text}");
        message
    }

    pub fn response(&mut self) -> Value {
        loop {
            let message = self.read();
            if message["type"] == "response" {
                return message;
            }
            self.events.push_back(message);
        }
    }

    fn exchange(&mut self, command: &str, arguments: Value) -> Value {
        self.sent += 1;
        let request = json!({"seq": self.sent, "type": "request", "command": command, "arguments": arguments});
        self.write_framed(&request.to_string());
        let response = self.response();
        assert_eq!(response["request_seq"], self.sent);
        assert_eq!(response["command"], command);
        response
    }

    /// The body of a response that must be a success.
    #[track_caller]
    pub fn ask(&mut self, command: &str, arguments: Value) -> Value {
        let mut response = self.exchange(command, arguments);
        assert_eq!(response["success"], true, "{response}");
        response["body"].take()
    }

    /// The message of a response that must be a failure.
    #[track_caller]
    pub fn refusal(&mut self, command: &str, arguments: Value) -> String {
        let response = self.exchange(command, arguments);
        assert_eq!(response["success"], false, "{response}");
        response["message"].as_str().unwrap().into()
    }

    /// The next event that says that the guest has stopped or ended.
    pub fn halt(&mut self) -> Value {
        loop {
            let event = self.events.pop_front().unwrap_or_else(|| self.read());
            if event["event"] == "stopped" {
                return event["body"].clone();
            }
            if event["event"] == "terminated" {
                return json!({"reason": "terminated"});
            }
        }
    }

    pub fn go(&mut self, command: &str) -> Value {
        self.ask(command, json!({"threadId": 1}));
        self.halt()
    }

    pub fn go_one_instruction(&mut self, command: &str) -> Value {
        let arguments = json!({"threadId": 1, "granularity": "instruction"});
        self.ask(command, arguments);
        self.halt()
    }

    pub fn stack(&mut self) -> Vec<Value> {
        let stack = self.ask("stackTrace", json!({"threadId": 1}));
        stack["stackFrames"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> String {
        let found = self.ask("evaluate", json!({"expression": expression}));
        found["result"].as_str().unwrap().into()
    }

    /// Each entry as `name = value`.
    pub fn list(&mut self, arguments: Value) -> Vec<String> {
        let listed = self.ask("variables", arguments);
        let show = |it: &Value| {
            let [name, value] = ["name", "value"].map(|field| it[field].as_str().unwrap());
            format!("{name} = {value}")
        };
        let variables = listed["variables"].as_array().unwrap();
        variables.iter().map(show).collect()
    }

    pub fn scope(&mut self, frame: usize, name: &str) -> Vec<String> {
        let id = self.stack()[frame]["id"].clone();
        let scopes = self.ask("scopes", json!({"frameId": id}));
        let mut scopes = scopes["scopes"].as_array().unwrap().iter();
        let scope = scopes.find(|scope| scope["name"] == name).unwrap();
        self.list(json!({"variablesReference": scope["variablesReference"]}))
    }

    pub fn watch(&mut self, expressions: &[&str]) {
        let mut wanted = Vec::new();
        for name in expressions {
            let info = self.ask("dataBreakpointInfo", json!({"name": name}));
            wanted.push(json!({"dataId": info["dataId"]}));
        }
        self.ask("setDataBreakpoints", json!({"breakpoints": wanted}));
    }

    /// Closes the input, which must end the adapter without a panic.
    pub fn close(self) {
        drop(self.requests);
        self.adapter.join().unwrap();
    }
}
