"""Runs `grapnel trace`, and reads its traces back."""

import json
import os
import re
import subprocess
from collections import Counter

from harness import TIMEOUT

UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


class Tracer:
    def __init__(self, prefix, directory):
        self.path = prefix / "bin/grapnel"
        self.directory = directory
        self.file = directory / "grapnel.trace"

    def run(self, *arguments, status=0, env=None, **options):
        done = subprocess.run(
            [self.path, *map(str, arguments)],
            **{"cwd": self.directory, "text": True, "capture_output": True, "timeout": TIMEOUT, "input": "", **options},
            env={**os.environ, **(env or {})},
        )
        assert done.returncode == status, done.stderr
        return done

    def trace(self, *command, options=(), **more):
        return self.run("trace", *options, "--", *command, **more)

    def start(self, *command, options=()):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        arguments = [self.path, "trace", *options, "--", *map(str, command)]
        return subprocess.Popen(arguments, cwd=self.directory, text=True, **pipes)

    def report(self, *options, **more):
        return self.run("report", *options, **more).stdout

    def json(self, *options):
        return json.loads(self.report("--format", "json", *options))

    def functions(self, *options):
        return {function["function"]: function for function in self.json(*options)["functions"]}

    def calls(self, *options):
        counts = Counter()
        for function in self.json(*options)["functions"]:
            counts[function["function"]] += function["calls"]
        return counts

    def paths(self, *options):
        """How often each path of names was entered, by the begin events of the timeline."""
        counts, stacks = Counter(), {}
        for event in json.loads(self.report("--format", "perfetto", *options))["traceEvents"]:
            stack = stacks.setdefault(event["tid"], [])
            if event["ph"] == "B":
                stack.append(event["name"])
                counts[" ".join(stack)] += "args" not in event
            elif event["ph"] == "E":
                assert stack.pop() == event["name"]
        assert not any(stacks.values())
        return counts


def choosing(*names):
    return "-f", f"re:^({'|'.join(names)})$"


def nanoseconds(text):
    number, unit = re.fullmatch(r"([\d.]+) (\w+)", text).groups()
    return float(number) * UNITS[unit]
