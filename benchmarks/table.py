"""Writes the results of `benchmarks/run` into the tables of docs/performance.md.

Each table follows a line `<!-- suite -->`. A row keeps the cause that was written beside it.
"""

import json
import re
import sys
from itertools import groupby
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs/performance.md"
HEAD = [
    "| Case | cphy | MB | Against | Its time | Ratio | Cause, if short |",
    "| --- | --- | --- | --- | --- | --- | --- |",
]


def rounded(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):,g}"


def duration(seconds: float) -> str:
    units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")]
    scale, unit = next((pair for pair in units if seconds >= pair[0]), (1e-9, "ns"))
    return f"{rounded(seconds / scale, 3)} {unit}"


def line(name: str, rows: list[dict[str, Any]], cause: str) -> str:
    """The fastest peer, or a limit if there is none."""
    best = min(rows, key=lambda row: (row["peer"].endswith(" limit"), row["peer_seconds"]))
    ours, theirs, peak = best["cphy_seconds"], best["peer_seconds"], best["cphy_peak_bytes"]
    memory = rounded(peak / 1e6, 2) if peak else ""
    ratio = rounded(theirs / ours, 3 if 1 <= theirs / ours < 2.5 else 2)
    cells = [name, duration(ours), memory, best["peer"], duration(theirs), ratio, cause]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    results = json.loads(Path(sys.argv[1]).read_text())

    def rewrite(table: re.Match[str]) -> str:
        suite, old = table[1], {row.split(" | ")[0][2:]: row for row in table[2].splitlines()[2:]}
        own = [row for row in results if row["case"].startswith(f"{suite}/")]
        for case, rows in groupby(own, lambda row: str(row["case"])):
            name = case.removeprefix(f"{suite}/")
            old[name] = line(name, list(rows), old.get(name, "||").split("|")[-2].strip())
        return "\n".join([f"<!-- {suite} -->", *HEAD, *old.values(), ""])

    PAGE.write_text(re.sub(r"<!-- (\w+) -->\n((?:\|.*\n)*)", rewrite, PAGE.read_text()))


if __name__ == "__main__":
    main()
