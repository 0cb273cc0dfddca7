//! An editor's side of the language server protocol, over the pipes of a real `dscc lsp`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};

use serde_json::{Value, json};

pub struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    /// Counts both requests and versions of documents.
    counter: i64,
    /// The latest for each URI.
    diagnostics: HashMap<String, Value>,
}

/// The URI of an absolute path, with everything that may be escaped escaped.
pub fn uri(path: &Path) -> String {
    let escape = |&byte: &u8| match byte {
        b'/' | b'.' | b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    "file://".to_owned() + &path.as_os_str().as_encoded_bytes().iter().map(escape).collect::<String>()
}

/// The position of a byte offset, in lines and UTF-16 units.
pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap_or_default();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}

impl Editor {
    pub fn start(dscc: &Path) -> Self {
        let mut server = Command::new(dscc)
            .arg("lsp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("dscc starts");
        let replies = BufReader::new(server.stdout.take().expect("it is piped"));
        let mut editor = Self { server, replies, counter: 0, diagnostics: HashMap::new() };
        let snippets = json!({ "completion": { "completionItem": { "snippetSupport": true } } });
        let watching = json!({ "didChangeWatchedFiles": { "dynamicRegistration": true } });
        editor.request(
            "initialize",
            json!({ "capabilities": { "textDocument": snippets, "workspace": watching } }),
        );
        editor.notify("initialized", json!({}));
        editor.receive_until(|message| message["method"] == "client/registerCapability");
        editor
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// The result, or else the error.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.counter += 1;
        let id = self.counter;
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        let mut reply = self.receive_until(|message| message["id"] == id);
        if reply["error"].is_null() { reply["result"].take() } else { reply["error"].take() }
    }

    /// A request about the place at byte `offset` of `text`.
    pub fn request_at(&mut self, method: &str, uri: &str, text: &str, offset: usize) -> Value {
        let at = position(text, offset);
        let context = json!({ "includeDeclaration": true, "diagnostics": [] });
        let range = json!({ "start": at, "end": at });
        let params =
            json!({ "textDocument": { "uri": uri }, "position": at, "range": range, "context": context });
        self.request(&format!("textDocument/{method}"), params)
    }

    /// Opens a document, and waits for its diagnostics.
    pub fn open(&mut self, uri: &str, text: &str) -> Value {
        self.counter += 1;
        let document = json!({ "uri": uri, "languageId": "dscc", "version": self.counter, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
        self.await_diagnostics(uri)
    }

    /// Changes a document, and waits for its diagnostics.
    pub fn change(&mut self, uri: &str, text: &str) -> Value {
        self.counter += 1;
        let document = json!({ "uri": uri, "version": self.counter });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
        );
        self.await_diagnostics(uri)
    }

    /// What the editor shows for a file, once all that the server has begun to send has come.
    pub fn shown(&mut self, uri: &str) -> Value {
        self.request("$/unknown", Value::Null);
        self.diagnostics.get(uri).cloned().unwrap_or(json!([]))
    }

    pub fn quit(&mut self) -> ExitStatus {
        self.request("shutdown", Value::Null);
        self.notify("exit", Value::Null);
        self.server.wait().expect("dscc was started")
    }

    fn await_diagnostics(&mut self, uri: &str) -> Value {
        let version = self.counter;
        self.receive_until(|message| {
            message["params"]["uri"] == uri && message["params"]["version"] == version
        });
        self.diagnostics[uri].clone()
    }

    fn send(&mut self, message: Value) {
        let message = message.to_string();
        let input = self.server.stdin.as_mut().expect("it is piped");
        input
            .write_all(format!("Content-Length: {}\r\n\r\n{message}", message.len()).as_bytes())
            .expect("the server reads");
    }

    fn receive_until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let headers: Vec<_> = (&mut self.replies)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let length =
                headers.iter().find_map(|header| header.strip_prefix("Content-Length: ")?.parse().ok());
            let mut body = vec![0; length.expect("the server is still running")];
            self.replies.read_exact(&mut body).expect("a whole message");
            let message: Value = serde_json::from_slice(&body).expect("a JSON message");
            if let Some(uri) = message["params"]["uri"].as_str() {
                self.diagnostics.insert(uri.into(), message["params"]["diagnostics"].clone());
            }
            if is_wanted(&message) {
                return message;
            }
        }
    }
}

impl Drop for Editor {
    /// Waiting closes the server's input, which ends it.
    fn drop(&mut self) {
        let _ = self.server.wait();
    }
}
