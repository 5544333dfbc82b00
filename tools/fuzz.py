"""Runs each fuzz target for a given amount of CPU time, from a corpus that is kept in the build directory."""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# A target that is asked to stop does so after its current input. One that then goes on for this long hangs.
HANG_SECONDS = 20


@dataclass
class Outcome:
    cpu_seconds: float
    executions: int
    edges: int
    failed: bool


def targets_of(build: Path) -> dict[str, list[str]]:
    """Each target's command, less what keeps the short run short and repeatable."""
    listing = json.loads(subprocess.check_output(["ctest", "--test-dir", build, "--show-only=json-v1"]))
    short = ("-seed=", "-runs=", "-timeout=")
    return {test["name"]: [word for word in test["command"] if not word.startswith(short)] for test in listing["tests"]}


def cpu_seconds_of(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def last_number(pattern: str, text: str) -> int:
    return int(["0", *re.findall(pattern, text)][-1])


def fuzz(command: list[str], directory: Path, seconds: float) -> Outcome:
    """libFuzzer's own limits go by the clock, which says nothing on a busy machine."""
    (directory / "corpus").mkdir(parents=True, exist_ok=True)
    with open(directory / "log", "w") as log:
        options = ["-timeout=0", "-print_final_stats=1", "corpus"]
        process = subprocess.Popen([*command, *options], cwd=directory, stdout=log, stderr=log)
    used = 0.0
    while process.poll() is None:
        used = cpu_seconds_of(process.pid)
        if used >= seconds:
            process.send_signal(signal.SIGABRT if used >= seconds + HANG_SECONDS else signal.SIGUSR1)
        time.sleep(0.5)
    text = (directory / "log").read_text(errors="replace")
    executions = last_number(r"number_of_executed_units: (\d+)", text)
    return Outcome(used, executions, last_number(r" cov: (\d+)", text), failed=process.returncode != 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("seconds", type=float)
    parser.add_argument("targets", nargs="*")
    arguments = parser.parse_args()
    targets = targets_of(arguments.build)
    if unknown := set(arguments.targets) - set(targets):
        parser.error(f"there is no target {min(unknown)}: choose from {', '.join(targets)}")

    def passes(name: str) -> bool:
        directory = arguments.build / "long" / name
        outcome = fuzz(targets[name], directory, arguments.seconds)
        verdict = f"FAILED: see {directory}/log" if outcome.failed else "clean"
        print(f"{name:18} {outcome.executions:12,} runs {outcome.edges:6} edges  {verdict}", flush=True)
        return not outcome.failed

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(passes, arguments.targets or targets))) else 1


if __name__ == "__main__":
    sys.exit(main())
