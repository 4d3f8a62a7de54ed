//! The compiler as a WebAssembly module: a JSON request goes in, and a JSON answer comes out.
//!
//! `site/src/protocol.ts` gives the shape of each. Positions count UTF-16 units, as JavaScript does.

#![cfg(target_family = "wasm")]

mod host;
mod offsets;
mod request;
mod run;
mod stepper;
mod views;

use request::Request;
use serde_json::{Value, json};

fn answer(json: &[u8]) -> Value {
    let json: Value = serde_json::from_slice(json).unwrap_or_default();
    let request = Request::read(&json);
    match json["ask"].as_str().unwrap_or_default() {
        "run" => run::run(&request),
        "colours" => stepper::colours(&request),
        "automaton" => stepper::automaton(),
        "check" => views::inspect(&request, |_| Ok(Value::Null)),
        "shapes" => views::inspect(&request, views::shapes),
        "code" => views::inspect(&request, views::code),
        "why" => views::inspect(&request, views::why),
        "cost" => views::inspect(&request, views::cost),
        "graph" => views::inspect(&request, views::graph),
        "scanner" => views::with_check(&request, stepper::scanner(&request)),
        "parser" => views::with_check(&request, stepper::parser(&request)),
        other => json!({ "failure": format!("no such request: '{other}'") }),
    }
}
