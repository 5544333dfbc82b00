"""What the benchmarks share: running things in turn, and printing tables."""

import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from os import environ
from pathlib import Path

Command = Sequence[str | Path]


def run(command: Command, **variables: str) -> str:
    """The command's stdout. Its stderr is dropped."""
    return subprocess.run(
        command, env={**environ, **variables}, check=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ).stdout


def medians(rounds: int, contenders: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """Takes turns, so that a change in the machine's speed falls on all alike."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            samples[name].append(measure())
    return {name: statistics.median(values) for name, values in samples.items()}


def table(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*("---" for _ in columns))


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
