"""The last measurements, which results.json keeps so that one part can be measured again alone."""

import json
import statistics
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from contenders import COMMAND, Seconds, Times
from limits import Limit

FILE = Path(__file__).with_name("results.json")


@dataclass
class Row:
    name: str
    large: Times
    small: Times
    limit: Limit

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        large, small = (
            {name: Seconds(*pair) for name, pair in saved[size].items()} for size in ("large", "small")
        )
        return cls(saved["name"], large, small, Limit(*saved["limit"]))

    def distance(self) -> float:
        return self.large[COMMAND].run / self.limit.seconds


def mean(rows: Iterable[Row], ratio: Callable[[Row], float]) -> float:
    return statistics.geometric_mean(map(ratio, rows))


@dataclass
class Results:
    machine: str
    groups: dict[str, list[Row]] = field(default_factory=dict)
    tables: dict[str, str] = field(default_factory=dict)

    @classmethod
    def last_on(cls, machine: str) -> Self:
        """Another machine's results are left out, so that a page never mixes two."""
        saved = json.loads(FILE.read_text()) if FILE.exists() else {}
        if saved.get("machine") != machine:
            return cls(machine)
        groups = {group: list(map(Row.from_json, rows)) for group, rows in saved["groups"].items()}
        return cls(machine, groups, saved["tables"])

    def save(self) -> None:
        FILE.write_text(json.dumps(asdict(self)) + "\n")
