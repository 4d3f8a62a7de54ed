#!/usr/bin/env python3
"""Times the language server on a program of 1,000 lines: each answer straight after a keystroke.

Usage: bench/editor.py target/release/matrixc
"""

import json
import statistics
import subprocess
import sys
import time
from typing import Any

BLOCK = """\
fn step#(vector w[n], scalar rate) {
    let p = sigmoid(X * w);
    let slope = X' * (p - y) / m;
    return w - rate * slope;
}
vector w# = step#(w@, 0.1);
for i in 0..3 {
    w# = w# ./ max(norm(w#), 1);
}
print(sum(w#));
"""
TEXT = "input matrix X[m, n]; input vector y[m]; vector w0[n];\n" + "".join(
    BLOCK.replace("#", str(k)).replace("@", str(k - 1)) for k in range(1, 101)
)
DOCUMENT = {"uri": "file:///program.mx"}
END = {"line": TEXT.count("\n"), "character": 0}
FAR = {"line": END["line"] + 1, "character": 0}
CURSOR = {"line": END["line"], "character": len("print(sum(w10")}
REQUESTS: dict[str, dict[str, Any]] = {
    "publishDiagnostics": {},
    "hover": {},
    "completion": {},
    "signatureHelp": {},
    "definition": {},
    "references": {"context": {"includeDeclaration": True}},
    "rename": {"newName": "weights"},
    "inlayHint": {"range": {"start": {"line": 0, "character": 0}, "end": FAR}},
    "formatting": {"options": {"tabSize": 4, "insertSpaces": True}},
}


class Server:
    def __init__(self, matrixc: str) -> None:
        self.process = subprocess.Popen([matrixc, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, method: str, params: Any, **more: int) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self) -> bytes:
        assert self.process.stdout
        length = int(self.process.stdout.readline().split(b":")[1])
        return self.process.stdout.read(length + 2)

    def time(self, request: str, last_line: str) -> float:
        change = {"range": {"start": END, "end": FAR}, "text": last_line}
        start, seconds = time.perf_counter(), {}
        self.send(
            "textDocument/didChange", {"textDocument": {**DOCUMENT, "version": 2}, "contentChanges": [change]}
        )
        is_asked = request != "publishDiagnostics"
        if is_asked:
            params = {"textDocument": DOCUMENT, "position": CURSOR, **REQUESTS[request]}
            self.send(f"textDocument/{request}", params, id=1)
        for _ in range(1 + is_asked):
            message, elapsed = self.receive(), time.perf_counter() - start
            seconds["id" in json.loads(message)] = elapsed
        time.sleep(0.05)
        return seconds[is_asked]


def main() -> None:
    server = Server(sys.argv[1])
    server.send("initialize", {"capabilities": {}}, id=0)
    server.receive()
    opened = {**DOCUMENT, "languageId": "matrixlang", "version": 1, "text": TEXT}
    server.send("textDocument/didOpen", {"textDocument": opened})
    server.receive()
    print("| Median of 11, ms | Valid | Half-typed |\n|---|---|---|")
    for request in REQUESTS:
        lines = ["print(sum(w100));", "print(sum(w100"]
        medians = [statistics.median(server.time(request, line) for _ in range(11)) for line in lines]
        print(f"| {request} | {1e3 * medians[0]:.1f} | {1e3 * medians[1]:.1f} |")
    server.send("shutdown", None, id=2)
    server.send("exit", None)
    server.process.wait()


if __name__ == "__main__":
    main()
