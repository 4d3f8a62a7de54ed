//! The conversation with the editor, and the thread that examines documents behind it.

use crate::diagnostics::{self, Facts};
use crate::lines::Lines;
use crate::snapshot::Snapshot;
use crate::workspace::{Document, Workspace};
use crate::{hover, names, suggest, transport};
use ls_types::notification::{self, Notification};
use ls_types::request::{self, Request};
use ls_types::{Range, TextDocumentIdentifier, TextDocumentPositionParams, TextEdit, Uri};
use matrixlang::{CodeFormat, Notation, notation_of, with_deep_stack};
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;
const NOT_INITIALIZED: i32 = -32002;
const REQUEST_FAILED: i32 = -32803;
/// A hover waits so long for the ranges and costs of a new text, and then shows the type alone.
const PATIENCE: Duration = Duration::from_millis(250);

type Answer<T> = Result<T, (i32, String)>;

/// The workspace after a change. The document that changed is examined first.
struct Job {
    generation: u64,
    workspace: Workspace,
    changed: Uri,
}

/// The facts of a document, and the generation that they are of.
type Finding = (u64, Uri, Option<Facts>);

#[derive(PartialEq)]
enum Life {
    New,
    Running,
    ShutDown,
}

struct Server {
    life: Life,
    workspace: Workspace,
    /// Counts the changes.
    generation: u64,
    last_change: HashMap<Uri, u64>,
    /// The open files of other notations, about which every answer is empty.
    refused: HashSet<Uri>,
    facts: HashMap<Uri, Option<Facts>>,
    jobs: Sender<Job>,
    findings: Receiver<Finding>,
}

/// Serves on standard input and output until the editor says `exit` or goes away. Call it on a deep stack.
pub fn serve() -> Result<(), String> {
    let ((jobs, queue), (found, findings)) = (channel(), channel());
    std::thread::spawn(move || with_deep_stack(|| examine_jobs(&queue, &found)));
    let (workspace, last_change, refused, facts) = Default::default();
    let mut server =
        Server { life: Life::New, generation: 0, last_change, refused, workspace, facts, jobs, findings };
    let mut input = std::io::stdin().lock();
    while let Some(body) =
        transport::read(&mut input).map_err(|error| format!("cannot read the editor's input: {error}"))?
    {
        match serde_json::from_slice::<Value>(&body) {
            Ok(message) if message["method"] == "exit" => break,
            Ok(message) => server.handle(&message),
            Err(error) => reply(&Value::Null, Err((PARSE_ERROR, error.to_string()))),
        }
    }
    if server.life == Life::ShutDown {
        Ok(())
    } else {
        Err("the editor left without a shutdown request".into())
    }
}

fn reply(id: &Value, answer: Answer<Value>) {
    transport::send(match answer {
        Ok(result) => json!({"id": id, "result": result}),
        Err((code, message)) => json!({"id": id, "error": {"code": code, "message": message}}),
    });
}

fn publish(uri: &Uri, version: Option<i32>, diagnostics: &[ls_types::Diagnostic]) {
    let params = json!({"uri": uri, "version": version, "diagnostics": diagnostics});
    transport::send(json!({"method": notification::PublishDiagnostics::METHOD, "params": params}));
}

fn examine_jobs(queue: &Receiver<Job>, found: &Sender<Finding>) {
    let mut stale = Vec::<Uri>::new();
    let mut next = queue.recv().ok();
    while let Some(Job { generation, workspace, changed }) = next.take() {
        for uri in workspace.affected_by(&changed) {
            stale.retain(|other| other != uri);
            stale.push(uri.clone());
        }
        while let Some(uri) = stale.pop_if(|_| {
            next = queue.try_recv().ok();
            next.is_none()
        }) {
            let facts = catch_unwind(AssertUnwindSafe(|| examine(&workspace, &uri)));
            _ = found.send((generation, uri, facts.ok().flatten()));
        }
        next = next.or_else(|| queue.recv().ok());
    }
}

fn examine(workspace: &Workspace, uri: &Uri) -> Option<Facts> {
    let Some(document) = workspace.open.get(uri) else {
        publish(uri, None, &[]);
        return None;
    };
    let snapshot = workspace.snapshot(uri, document);
    let (list, bound) = diagnostics::examine(&snapshot);
    let list: Vec<_> = list.iter().map(|it| diagnostics::convert(&snapshot, workspace, it)).collect();
    publish(uri, Some(document.version), &list);
    bound.map(|bound| Facts { values: bound.named_values(), bound })
}

fn parameters<T: Request>(message: &Value) -> Answer<T::Params> {
    serde_json::from_value(message["params"].clone()).map_err(|error| (INVALID_PARAMS, error.to_string()))
}

fn notice<T: Notification>(message: &Value) -> Option<T::Params> {
    serde_json::from_value(message["params"].clone()).ok().filter(|_| message["method"] == T::METHOD)
}

impl Server {
    fn handle(&mut self, message: &Value) {
        match (message.get("id"), message["method"].as_str()) {
            (Some(id), Some(method)) => {
                let answer = catch_unwind(AssertUnwindSafe(|| self.answer(method, message)));
                reply(
                    id,
                    answer
                        .unwrap_or_else(|_| Err((INTERNAL_ERROR, "matrixc has failed; see its log".into()))),
                );
            }
            (None, Some(_)) if self.life == Life::Running => _ = self.take_notice(message),
            _ => {}
        }
    }

    fn take_notice(&mut self, message: &Value) -> Option<()> {
        let changed = if let Some(opened) = notice::<notification::DidOpenTextDocument>(message) {
            let ls_types::TextDocumentItem { uri, language_id, version, text } = opened.text_document;
            let path = uri.to_file_path()?.into_owned();
            if let Err(refusal) = CodeFormat::refuse(path.file_name()?.as_ref(), "the language server") {
                publish(&uri, Some(version), &[diagnostics::note(&refusal.list()[0].message)]);
                self.refused.insert(uri);
                return None;
            }
            let notation = if language_id == "bagl" { Notation::Bagl } else { notation_of(&path) };
            self.workspace.open.insert(uri.clone(), Document { path, text: text.into(), notation, version });
            uri
        } else if let Some(changed) = notice::<notification::DidChangeTextDocument>(message) {
            let document = self.workspace.open.get_mut(&changed.text_document.uri)?;
            for change in changed.content_changes {
                let (old, lines) = (&document.text, Lines::new(&document.text));
                let (start, end) =
                    change.range.map_or((0, old.len()), |it| (lines.offset(it.start), lines.offset(it.end)));
                document.text = [&old[..start], &change.text, &old[end.max(start)..]].concat().into();
            }
            document.version = changed.text_document.version;
            changed.text_document.uri
        } else if let Some(closed) = notice::<notification::DidCloseTextDocument>(message) {
            self.refused.remove(&closed.text_document.uri);
            self.workspace.open.remove(&closed.text_document.uri);
            closed.text_document.uri
        } else {
            let saved = notice::<notification::DidSaveTextDocument>(message)?.text_document.uri;
            Some(saved).filter(|saved| !self.refused.contains(saved))?
        };
        self.generation += 1;
        // What is out of date is dropped only once the other thread has its job.
        let _outdated = self.workspace.forget(&changed);
        let job =
            Job { generation: self.generation, workspace: self.workspace.clone(), changed: changed.clone() };
        _ = self.jobs.send(job);
        for uri in self.workspace.affected_by(&changed) {
            self.facts.remove(uri);
            self.last_change.insert(uri.clone(), self.generation);
        }
        while let Ok(finding) = self.findings.try_recv() {
            self.keep_if_current(finding);
        }
        Some(())
    }

    fn document(&self, TextDocumentIdentifier { uri }: &TextDocumentIdentifier) -> Answer<&Document> {
        self.workspace.open.get(uri).ok_or((INVALID_PARAMS, format!("{} is not open", uri.as_str())))
    }

    fn snapshot(&self, identifier: &TextDocumentIdentifier) -> Answer<Arc<Snapshot>> {
        Ok(self.workspace.snapshot(&identifier.uri, self.document(identifier)?))
    }

    fn await_facts(&mut self, wanted: &Uri) {
        let deadline = Instant::now() + PATIENCE;
        while !self.facts.contains_key(wanted)
            && let Ok(finding) =
                self.findings.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            self.keep_if_current(finding);
        }
    }

    fn keep_if_current(&mut self, (generation, uri, facts): Finding) {
        if self.last_change.get(&uri).is_some_and(|&changed| generation >= changed) {
            self.facts.insert(uri, facts);
        }
    }

    fn answer(&mut self, method: &str, message: &Value) -> Answer<Value> {
        match self.life {
            Life::New if method == request::Initialize::METHOD => {
                return Ok(self.initialize(&message["params"]));
            }
            Life::New => return Err((NOT_INITIALIZED, "the first request must be initialize".into())),
            Life::ShutDown => return Err((INVALID_REQUEST, "the server has shut down".into())),
            Life::Running => {}
        }
        let subject = message["params"]["textDocument"]["uri"].as_str();
        Ok(match method {
            _ if self.refused.iter().any(|uri| subject == Some(uri.as_str())) => Value::Null,
            request::Shutdown::METHOD => {
                self.life = Life::ShutDown;
                Value::Null
            }
            request::InlayHintRequest::METHOD => {
                let asked = parameters::<request::InlayHintRequest>(message)?;
                json!(hover::inlay_hints(&*self.snapshot(&asked.text_document)?, asked.range))
            }
            request::Formatting::METHOD => {
                let Document { text, notation, .. } =
                    self.document(&parameters::<request::Formatting>(message)?.text_document)?;
                let whole = Range::new(Default::default(), Lines::new(text).position(text.len()));
                let formatted = formatter::format(text, *notation).ok();
                json!(
                    formatted.map(|new| Vec::from_iter((*new != **text).then(|| TextEdit::new(whole, new))))
                )
            }
            request::HoverRequest::METHOD
            | request::GotoDefinition::METHOD
            | request::References::METHOD
            | request::PrepareRenameRequest::METHOD
            | request::Rename::METHOD
            | request::Completion::METHOD
            | request::SignatureHelpRequest::METHOD => self.answer_at_cursor(method, message)?,
            _ => return Err((METHOD_NOT_FOUND, format!("matrixc does not answer {method}"))),
        })
    }

    fn answer_at_cursor(&mut self, method: &str, message: &Value) -> Answer<Value> {
        let TextDocumentPositionParams { text_document, position } =
            parameters::<request::PrepareRenameRequest>(message)?;
        let (snapshot, workspace) = (&*self.snapshot(&text_document)?, &self.workspace);
        Ok(match method {
            request::GotoDefinition::METHOD => json!(names::definition(workspace, snapshot, position)),
            request::References::METHOD => {
                let with_declaration =
                    parameters::<request::References>(message)?.context.include_declaration;
                json!(names::references(workspace, snapshot, position, with_declaration))
            }
            request::PrepareRenameRequest::METHOD => {
                let name = snapshot.token_at(position).filter(|token| snapshot.symbol(token.span).is_some());
                json!(name.map(|token| snapshot.range(token.span)))
            }
            request::Rename::METHOD => {
                let name = parameters::<request::Rename>(message)?.new_name;
                json!(
                    names::rename(workspace, snapshot, position, &name)
                        .map_err(|why| (REQUEST_FAILED, why))?
                )
            }
            request::Completion::METHOD => json!(suggest::completions(snapshot, position)),
            request::SignatureHelpRequest::METHOD => json!(suggest::signature_help(snapshot, position)),
            _ => {
                self.await_facts(&snapshot.uri);
                json!(hover::hover(
                    snapshot,
                    self.facts.get(&snapshot.uri).and_then(Option::as_ref),
                    position
                ))
            }
        })
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let folders =
            params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        let uris = folders.chain([&params["rootUri"]]).filter_map(|uri| uri.as_str()?.parse::<Uri>().ok());
        self.workspace.folders = uris.filter_map(|uri| Some(uri.to_file_path()?.into_owned())).collect();
        self.workspace.folders.dedup();
        self.life = Life::Running;
        json!({
            "serverInfo": {"name": "matrixc", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "textDocumentSync": {"openClose": true, "change": ls_types::TextDocumentSyncKind::INCREMENTAL, "save": true},
                "hoverProvider": true,
                "inlayHintProvider": true,
                "definitionProvider": true,
                "referencesProvider": true,
                "renameProvider": {"prepareProvider": true},
                "completionProvider": {},
                "signatureHelpProvider": {"triggerCharacters": ["(", ","]},
                "documentFormattingProvider": true,
            },
        })
    }
}
