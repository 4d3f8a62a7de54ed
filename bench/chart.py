"""Draw each workload's lead over its fastest peer as SVG, on a scale where a loss is as long as a like win."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from contenders import COMMAND, MODULE, fastest_peer, lead
from markdown import times
from results import Row, mean

WIDTH, MARGIN, LEFT, RIGHT, TOP, LINE = 860, 20, 300, 826, 104, 19
STYLE = """
svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --grid: #e1e5ea; --win: #4c94e0; --loss: #e8762c; --red: #b4480b }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #e6edf3; --faint: #9198a1; --grid: #262c36; --win: #3b82d6; --loss: #dd7230; --red: #ffa066 }
}
text { font: 12px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: var(--ink) }
.title { font-size: 16px } .title, .bold { font-weight: 600 } .faint { fill: var(--faint) }
.end { text-anchor: end } .middle { text-anchor: middle }
.paper { fill: var(--paper) } rect.win { fill: var(--win) } rect.loss { fill: var(--loss) } text.loss { fill: var(--red) }
.grid { stroke: var(--grid) } .level { stroke: var(--ink) } .limit { stroke: var(--faint); stroke-width: 2 }
circle { fill: var(--paper); stroke: var(--ink); stroke-width: 1.2 }
"""


@dataclass
class Axis:
    """A logarithmic scale between two powers of two."""

    lowest: int
    highest: int

    def place(self, ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - self.lowest) / (self.highest - self.lowest)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4}" class="{style}">{words}</text>'


def upright(x: float, top: float, bottom: float, style: str) -> str:
    return f'<path d="M{x:.1f} {top}V{bottom}" class="{style}"/>'


def bar(start: float, end: float, y: float, style: str) -> str:
    return f'<rect x="{min(start, end):.1f}" y="{y - 6}" width="{abs(end - start):.1f}" height="12" class="{style}"/>'


def dot(x: float, y: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="3"/>'


def tick(x: float, y: float) -> str:
    return upright(x, y - 6, y + 6, "limit")


def outcome(ratio: float) -> str:
    return "loss" if ratio < 1 else "win"


def lead_at_limit(row: Row) -> float:
    return lead(row.large, COMMAND) * row.distance()


def heading() -> Iterator[str]:
    yield text(MARGIN, 26, "Speed as a multiple of the fastest peer's", "title")
    yield bar(20, 38, 54, "win") + text(44, 54, "matrixc is faster", "faint")
    yield bar(165, 183, 54, "loss") + text(189, 54, "matrixc is slower", "faint")
    yield dot(320, 54) + text(330, 54, "called from Python", "faint")
    yield tick(470, 54) + text(478, 54, "the machine's limit", "faint")
    yield text(150, TOP - 18, "fastest peer", "faint") + text(LEFT - 24, TOP - 18, "lead", "faint end")


def grid(axis: Axis, bottom: float) -> Iterator[str]:
    for power in range(axis.lowest, axis.highest + 1):
        x, label = axis.place(2.0**power), f"{2**power}×" if power >= 0 else f"1/{2**-power}"
        yield upright(x, TOP - 8, bottom, "grid")
        yield "".join(text(x, y, label, "faint middle") for y in (TOP - 18, bottom + 12))


def workload(row: Row, axis: Axis, y: float) -> Iterator[str]:
    ratio = lead(row.large, COMMAND)
    yield text(MARGIN + 12, y, row.name) + text(150, y, fastest_peer(row.large), "faint")
    yield text(LEFT - 24, y, times(ratio), f"end {outcome(ratio)}")
    yield bar(axis.place(1), axis.place(ratio), y, outcome(ratio))
    yield tick(axis.place(lead_at_limit(row)), y) + dot(axis.place(lead(row.large, MODULE)), y)


def draw(groups: Mapping[str, list[Row]]) -> str:
    powers = [
        math.log2(ratio)
        for rows in groups.values()
        for row in rows
        for ratio in (lead(row.large, COMMAND), lead(row.large, MODULE), lead_at_limit(row))
    ]
    axis = Axis(min(-1, math.floor(min(powers))), max(1, math.ceil(max(powers))))
    marks, y = [], TOP + 4
    for group, rows in groups.items():
        ratio = mean(rows, lambda row: lead(row.large, COMMAND))
        marks += [
            text(MARGIN, y, group, "bold"),
            text(LEFT - 24, y, times(ratio), f"bold end {outcome(ratio)}"),
        ]
        for row in rows:
            y += LINE
            marks += workload(row, axis, y)
        y += LINE + 8
    bottom, height = y - 12, y + 20
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img">',
            f"<title>Each workload's lead over its fastest peer</title><style>{STYLE}</style>",
            f'<rect width="{WIDTH}" height="{height}" rx="6" class="paper"/>',
            *heading(),
            *grid(axis, bottom),
            upright(axis.place(1), TOP - 8, bottom, "level"),
            *marks,
            "</svg>\n",
        ]
    )
