"""The Python side of the peer benchmarks: checks that both sides agree and times them in turn."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# These two match the Rust harness, so that both sides are timed alike.
TURN_S = 0.2
SHORTEST_BATCH_S = 1e-3
TURNS = 3


@dataclass(frozen=True)
class Timed:
    """An answer and the seconds that one computation of it took."""

    answer: Any
    seconds: float


Side = Callable[[], Timed]


def python_side(work: Callable[[], Any]) -> Side:
    """Repeats `work` for a turn, in batches long enough to time, and keeps the fastest mean."""

    def take_turn() -> Timed:
        turn = time.perf_counter()
        answer = work()
        seconds = time.perf_counter() - turn
        repeats = 1
        while time.perf_counter() - turn < TURN_S:
            batch = time.perf_counter()
            for _ in range(repeats):
                work()
            elapsed = time.perf_counter() - batch
            if elapsed < SHORTEST_BATCH_S:
                repeats *= 2
            else:
                seconds = min(seconds, elapsed / repeats)
        return Timed(answer, seconds)

    return take_turn


class Suite:
    """One suite's run. `benchmarks/run` passes the worker, the results file and the filter."""

    def __init__(self) -> None:
        worker, results, self._filter = sys.argv[1:]
        self._results = Path(results)
        self._worker = subprocess.Popen(
            [worker], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    @property
    def data(self) -> Path:
        """The folder of outside data."""
        return Path(os.environ["CPHY_DATA"])

    def wants(self, case: str) -> bool:
        """Whether the filter selects `case`. Its name starts with the suite's and a slash."""
        return case.startswith(self._filter)

    def rust_side(self, request: str, **fields: Any) -> Side:
        """Sends the worker the variant `request` of its request enum."""
        line = json.dumps({request: fields})

        def take_turn() -> Timed:
            assert self._worker.stdin and self._worker.stdout
            print(line, file=self._worker.stdin, flush=True)
            return Timed(**json.loads(self._worker.stdout.readline()))

        return take_turn

    def compare(
        self, case: str, cphy: Side, peers: dict[str, Side], check: Callable[[Any, Any], None]
    ) -> None:
        """Records a row for each peer. `check(ours, theirs)` raises if the answers differ."""
        if not self.wants(case):
            return
        turns = [[side() for side in (cphy, *peers.values())] for _ in range(TURNS)]
        ours, *theirs = (min(side, key=lambda turn: turn.seconds) for side in zip(*turns))
        rows = json.loads(self._results.read_text())
        for peer, timed in zip(peers, theirs):
            check(ours.answer, timed.answer)
            times = {"cphy_seconds": ours.seconds, "peer_seconds": timed.seconds}
            rows.append({"case": case, "peer": peer, **times})
            print(
                f"{case:44} {peer:22} {ours.seconds:10.3g} s {timed.seconds:10.3g} s"
                f" {timed.seconds / ours.seconds:9.2f} x",
                flush=True,
            )
        self._results.write_text(json.dumps(rows, indent=1))
