"""The Python side of the peer benchmarks: checks that both sides agree and times them in turn."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

# These two match the Rust harness, so that both sides are timed alike.
TURN_S = 0.2
SHORTEST_BATCH_S = 1e-3
TURNS = 3


@dataclass(frozen=True)
class Timed:
    """An answer, the seconds that one computation of it took, and the process's peak memory."""

    answer: Any
    seconds: float
    peak_bytes: int | None = None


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


def command_side(*command: str | Path) -> Side:
    """Runs a program from start to exit. The answer is its standard output."""

    def run() -> tuple[str, int]:
        # GNU time is small, whereas a child of Python would inherit Python's peak.
        with tempfile.NamedTemporaryFile("r") as usage:
            measured = ["time", "--format=%M", f"--output={usage.name}", *command]
            output = subprocess.run(measured, capture_output=True, text=True, check=True).stdout
            return output, 1024 * int(usage.read())

    def take_turn() -> Timed:
        timed = python_side(run)()
        return Timed(timed.answer[0], timed.seconds, timed.answer[1])

    return take_turn


@cache
def _seconds_per_flop(bits: int) -> float:
    matrix = np.ones((1024, 1024), f"float{bits}")
    return python_side(lambda: matrix @ matrix)().seconds / (2 * 1024**3)


@cache
def _seconds_per_byte() -> float:
    source, copy = np.ones(1 << 26, np.uint8), np.ones(1 << 26, np.uint8)
    return python_side(lambda: np.copyto(copy, source))().seconds / source.size


def arithmetic_limit(flops: float, bits: int = 64) -> dict[str, Side]:
    """For work with no peer: its operations at the speed of a large matrix product."""
    return {"arithmetic limit": lambda: Timed(None, flops * _seconds_per_flop(bits))}


def memory_limit(size_bytes: float) -> dict[str, Side]:
    """For work with no peer: its input and output at the speed of a large copy."""
    return {"memory limit": lambda: Timed(None, size_bytes * _seconds_per_byte())}


class Suite:
    """One suite's run. `benchmarks/run` passes the worker, the results file and the filter."""

    def __init__(self) -> None:
        worker, results, self._filter = sys.argv[1:]
        self.worker = Path(worker)
        self._results = Path(results)
        self._process = self._start_worker()

    def _start_worker(self) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        return subprocess.Popen([self.worker], stdin=pipe, stdout=pipe, text=True)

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
            assert self._process.stdin and self._process.stdout
            print(line, file=self._process.stdin, flush=True)
            return Timed(**json.loads(self._process.stdout.readline()))

        return take_turn

    def compare(
        self, case: str, cphy: Side, peers: dict[str, Side], check: Callable[[Any, Any], None]
    ) -> None:
        """Records a row for each peer. `check(ours, theirs)` raises if the answers differ.

        A limit has no answer, so `theirs` is None, and `check` should judge `ours` alone.
        """
        if not self.wants(case):
            return
        # A new worker, so that its peak memory is this case's.
        self._process.communicate()
        self._process = self._start_worker()
        turns = [[side() for side in (cphy, *peers.values())] for _ in range(TURNS)]
        ours, *theirs = (min(side, key=lambda turn: turn.seconds) for side in zip(*turns))
        rows = json.loads(self._results.read_text())
        for peer, timed in zip(peers, theirs):
            check(ours.answer, timed.answer)
            times = {"cphy_seconds": ours.seconds, "peer_seconds": timed.seconds}
            rows.append({"case": case, "peer": peer, **times, "cphy_peak_bytes": ours.peak_bytes})
            print(
                f"{case:44} {peer:22} {ours.seconds:10.3g} s {timed.seconds:10.3g} s"
                f" {timed.seconds / ours.seconds:9.2f} x",
                flush=True,
            )
        self._results.write_text(json.dumps(rows, indent=1))
