"""Shared benchmark helpers: timers and incrementally printed Markdown tables."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

ROOT = Path(__file__).parents[1]


def time_call[T](
    function: Callable[[], T], clock: Callable[[], float] = perf_counter
) -> tuple[float, T]:
    started = clock()
    result = function()
    return clock() - started, result


def time_command(*arguments: object) -> float:
    command = [sys.executable, "-m", "core", *map(str, arguments)]
    return time_call(partial(subprocess.run, command, cwd=ROOT, check=True, capture_output=True))[0]


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|", flush=True)


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
