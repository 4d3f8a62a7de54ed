"""Tables and numbers, as the performance page shows them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path


def figure(value: float) -> str:
    """Three significant digits, never with an exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def milliseconds(seconds: float) -> str:
    return figure(seconds * 1e3)


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 9.995 else 1 if ratio < 99.95 else 0}f}×"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] + ["--:"] * (len(headings) - 1), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def fill(page: Path, blocks: Mapping[str, str]) -> None:
    text = page.read_text()
    for name, content in blocks.items():
        block = re.search(f"<!-- measured: {name} -->(.*?)<!-- end -->", text, re.DOTALL)
        if not block:
            raise LookupError(f"{page} has no block for {name}")
        text = f"{text[: block.start(1)]}\n\n{content}\n\n{text[block.end(1) :]}"
    page.write_text(text)
