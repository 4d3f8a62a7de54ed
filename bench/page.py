"""Write the results into the marked blocks of docs/performance.md and README.md."""

import textwrap
from collections.abc import Callable, Mapping
from pathlib import Path

import chart
from contenders import COMMAND, MODULE, compile_lead, fastest_peer, lead
from markdown import fill, milliseconds, table, times
from results import Results, Row, mean

ROOT = Path(__file__).parent.parent
HEADINGS = [
    *("Workload", "`matrixc`", "Python", "Fastest peer", "Lead", "Lead in Python", "Small inputs"),
    *("Compiling, ours / JAX's", "Limit", "Distance"),
]


def by_command(row: Row) -> float:
    return lead(row.large, COMMAND)


def by_module(row: Row) -> float:
    return lead(row.large, MODULE)


def when_small(row: Row) -> float:
    return lead(row.small, MODULE)


def in_compiling(row: Row) -> float:
    return compile_lead(row.large, COMMAND)


LEADS: list[Callable[[Row], float]] = [by_command, by_module, when_small]


def marked(ratio: float) -> str:
    return ("▼&nbsp;" if ratio < 1 else "") + times(ratio)


def cells_of(row: Row) -> list[str]:
    ours, peer = row.large[COMMAND], fastest_peer(row.large)
    return [
        row.name,
        milliseconds(ours.run),
        milliseconds(row.large[MODULE].run),
        f"{milliseconds(row.large[peer].run)} {peer}",
        *(marked(ratio(row)) for ratio in LEADS),
        f"{ours.compile * 1e3:.1f} / {row.large['jax'].compile * 1e3:.0f}",
        f"{milliseconds(row.limit.seconds)} {row.limit.cause}",
        times(row.distance()),
    ]


def means_of(title: str, rows: list[Row]) -> list[str]:
    leads = [marked(mean(rows, ratio)) for ratio in LEADS]
    cells = [title, "", "", "", *leads, times(mean(rows, in_compiling)), "", times(mean(rows, Row.distance))]
    return [cell and f"**{cell}**" for cell in cells]


def all_rows(groups: Mapping[str, list[Row]]) -> list[Row]:
    return [row for rows in groups.values() for row in rows]


def workloads(groups: Mapping[str, list[Row]]) -> str:
    lines = []
    for group, rows in groups.items():
        lines += [means_of(f"{group}/", rows), *map(cells_of, rows)]
    everything = all_rows(groups)
    return table(HEADINGS, [*lines, means_of(f"All {len(everything)}", everything)])


def headline(groups: Mapping[str, list[Row]]) -> str:
    rows = all_rows(groups)
    leads = sorted(map(by_command, rows))
    return textwrap.fill(
        f"Over {len(rows)} workloads, MatrixLang runs at {times(mean(rows, by_command))} the speed of the fastest of"
        " NumPy, JAX, Numba, Eigen and direct LAPACK calls, as a geometric mean."
        f" It is slower on {sum(ratio < 1 for ratio in leads)}, and the range is {times(leads[0])} to {times(leads[-1])}."
        f" On the {len(groups['untuned'])} that the compiler was never tuned for, the mean is"
        f" {times(mean(groups['untuned'], by_command))}. On small inputs from Python it is"
        f" {times(mean(rows, when_small))}, and compiling is {mean(rows, in_compiling):.0f} times as fast as JAX's.",
        width=130,
    )


def write(results: Results) -> None:
    blocks = {"workloads": workloads(results.groups), "machine": results.machine, **results.tables}
    fill(ROOT / "docs" / "performance.md", blocks)
    fill(ROOT / "README.md", {"headline": headline(results.groups)})
    (ROOT / "docs" / "performance.svg").write_text(chart.draw(results.groups))
