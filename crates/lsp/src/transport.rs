//! JSON-RPC messages, each after a `Content-Length` header.
//!
//! The `lsp-server` crate would change a feature of a crate under faer, and so build faer twice.

use serde_json::Value;
use std::io::{self, BufRead, Read, Write};

const LONGEST_HEADER: u64 = 4096;

/// The next message's body, or `None` at the end of the input.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    loop {
        let mut header = String::new();
        if input.take(LONGEST_HEADER).read_line(&mut header)? == 0 {
            return Ok(None);
        }
        match header.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok()
            }
            Some(_) => {}
            None => break,
        }
    }
    let length = length.ok_or_else(|| io::Error::other("a message has no valid Content-Length"))?;
    let mut body = Vec::new();
    Ok((input.take(length).read_to_end(&mut body)? as u64 == length).then_some(body))
}

/// A client that has gone is noticed by the reader.
pub fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    let (body, mut out) = (message.to_string(), io::stdout().lock());
    _ = write!(out, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| out.flush());
}
