//! The language server. What a name means and what is wrong come from the compiler; this only translates.

mod completion;
mod cursor;
mod diagnostics;
mod navigation;
mod outline;
mod text;
mod workspace;

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use gen_lsp_types as lsp;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use workspace::{View, Workspace};

/// Serves one editor over stdin and stdout, until it says to exit.
pub fn serve() -> Result<()> {
    let (connection, threads) = Connection::stdio();
    let (id, client) = connection.initialize_start()?;
    let server_info = json!({ "name": "dscc", "version": env!("CARGO_PKG_VERSION") });
    connection.initialize_finish(id, json!({ "capabilities": capabilities(), "serverInfo": server_info }))?;

    let can = |capability: &str| client["capabilities"].pointer(capability) == Some(&Value::Bool(true));
    let server = Server {
        connection,
        workspace: Workspace::default(),
        snippets: can("/textDocument/completion/completionItem/snippetSupport"),
        flagged: BTreeSet::new(),
        unpublished: false,
    };
    if can("/workspace/didChangeWatchedFiles/dynamicRegistration") {
        server.watch_files()?;
    }
    server.run()?;
    Ok(threads.join()?)
}

fn capabilities() -> Value {
    const WHOLE_TEXT: u8 = 1;
    json!({
        "textDocumentSync": { "openClose": true, "change": WHOLE_TEXT, "save": true },
        "completionProvider": { "triggerCharacters": [".", "\""] },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "documentSymbolProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
    })
}

struct Server {
    connection: Connection,
    workspace: Workspace,
    snippets: bool,
    /// The files for which the editor is showing diagnostics.
    flagged: BTreeSet<String>,
    unpublished: bool,
}

impl Server {
    fn run(mut self) -> Result<()> {
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) if self.connection.handle_shutdown(&request)? => return Ok(()),
                Message::Request(request) => {
                    let response = self.answer(request);
                    self.send(response)?;
                }
                Message::Notification(notification) if notification.method == "exit" => {
                    bail!("the editor sent `exit` without `shutdown`")
                }
                Message::Notification(Notification { method, params }) => {
                    if let Err(error) = self.notice(&method, params) {
                        crate::output::warning(format_args!("ignored a malformed {method}: {error}"));
                    }
                }
                Message::Response(_) => {}
            }
            // Keystrokes that queued up during one compilation cost only one more.
            if self.unpublished && self.connection.receiver.is_empty() {
                self.publish()?;
            }
        }
        Ok(())
    }

    fn send(&self, message: impl Into<Message>) -> Result<()> {
        Ok(self.connection.sender.send(message.into())?)
    }

    /// Templates, scripts and modules can have any name.
    fn watch_files(&self) -> Result<()> {
        let registration = json!({
            "id": "files",
            "method": "workspace/didChangeWatchedFiles",
            "registerOptions": { "watchers": [{ "globPattern": "**/*" }] },
        });
        let params = json!({ "registrations": [registration] });
        self.send(Request::new(0.into(), "client/registerCapability".into(), params))
    }

    fn notice(&mut self, method: &str, params: Value) -> serde_json::Result<()> {
        match method {
            "textDocument/didOpen" => {
                let lsp::DidOpenTextDocumentParams { text_document } = serde_json::from_value(params)?;
                self.workspace.set(text_document.uri, text_document.version, text_document.text);
            }
            "textDocument/didChange" => {
                let mut params: lsp::DidChangeTextDocumentParams = serde_json::from_value(params)?;
                let document = params.text_document;
                if let Some(lsp::TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(
                    whole,
                )) = params.content_changes.pop()
                {
                    self.workspace.set(document.text_document_identifier.uri, document.version, whole.text);
                }
            }
            "textDocument/didClose" => {
                let lsp::DidCloseTextDocumentParams { text_document } = serde_json::from_value(params)?;
                self.workspace.close(&text_document.uri);
            }
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => self.workspace.forget_analyses(),
            _ => return Ok(()),
        }
        self.unpublished = true;
        Ok(())
    }

    fn answer(&mut self, request: Request) -> Response {
        let snippets = self.snippets;
        match request.method.as_str() {
            "textDocument/completion" => {
                self.at_cursor(request, |view, at| completion::complete(view, at, snippets))
            }
            "textDocument/hover" => self.at_cursor(request, navigation::hover),
            "textDocument/definition" => self.at_cursor(request, navigation::definition),
            "textDocument/references" => self.in_document(request, |view, params: lsp::ReferenceParams| {
                let at = view.text.offset(params.text_document_position_params.position);
                navigation::references(view, at, params.context.include_declaration)
            }),
            "textDocument/documentSymbol" => {
                self.in_document(request, |view, _: Value| outline::outline(view.text))
            }
            "textDocument/formatting" => {
                self.in_document(request, |view, _: Value| view.text.formatting_edits())
            }
            "textDocument/codeAction" => self.in_document(request, |view, params: lsp::CodeActionParams| {
                diagnostics::quick_fixes(view, params.range)
            }),
            method => {
                Response::new_err(request.id, ErrorCode::MethodNotFound as i32, format!("no method {method}"))
            }
        }
    }

    fn at_cursor<R: Serialize>(
        &mut self,
        request: Request,
        answer: impl FnOnce(&View, u32) -> R,
    ) -> Response {
        self.in_document(request, |view, params: lsp::TextDocumentPositionParams| {
            answer(view, view.text.offset(params.position))
        })
    }

    /// The answer for a document that is not open is null.
    fn in_document<P: DeserializeOwned, R: Serialize>(
        &mut self,
        request: Request,
        answer: impl FnOnce(&View, P) -> R,
    ) -> Response {
        let uri = lsp::Uri::from(request.params["textDocument"]["uri"].as_str().unwrap_or_default());
        match serde_json::from_value(request.params) {
            Ok(params) => {
                Response::new_ok(request.id, self.workspace.view(&uri).map(|view| answer(&view, params)))
            }
            Err(error) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string()),
        }
    }

    fn publish(&mut self) -> Result<()> {
        self.unpublished = false;
        let mut by_file = diagnostics::by_file(&mut self.workspace);
        let flagged =
            by_file.iter().filter(|(_, found)| !found.is_empty()).map(|(uri, _)| uri.clone()).collect();
        for uri in std::mem::replace(&mut self.flagged, flagged) {
            by_file.entry(uri).or_default();
        }
        for (uri, diagnostics) in by_file {
            let uri = lsp::Uri(uri);
            let params =
                lsp::PublishDiagnosticsParams { version: self.workspace.version(&uri), uri, diagnostics };
            self.send(Notification::new("textDocument/publishDiagnostics".into(), params))?;
        }
        Ok(())
    }
}
