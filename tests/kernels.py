"""Boots guests for the tests, asks them for the truth, and runs `grapnel bt` on them."""

import contextlib
import json
import platform
import re
import subprocess
import tempfile
from pathlib import Path

from harness import TIMEOUT, await_state, need, require

from kernel_guest import SERIES, TOOLS, Guest, Kernel

ALL_SERIES = list(SERIES)


def need_guests():
    require(platform.machine() == "x86_64", "Debian's packages for amd64")
    need(*TOOLS)


@contextlib.contextmanager
def booted(series, *parameters, **options):
    need_guests()
    with tempfile.TemporaryDirectory(prefix="guest-") as directory:  # short, for the sockets
        with contextlib.closing(Guest(Kernel(series), Path(directory), " ".join(parameters), **options)) as guest:
            yield guest


@contextlib.contextmanager
def paused_when(guest, condition):
    """`condition` is asked of each CPU's registers, as QEMU's monitor prints them."""

    def pause():
        guest.ask("cont")
        guest.ask("query-status")
        guest.ask("stop")
        cpus = guest.ask("human-monitor-command", **{"command-line": "info registers -a"}).split("CPU#")[1:]
        if all(map(condition, cpus)):
            return [int(re.search(r"RIP=(\w+)", cpu)[1], 16) for cpu in cpus]
        guest.ask("cont")

    try:
        yield await_state(pause)
    finally:
        guest.ask("cont")


def paused_idle(guest):
    return paused_when(guest, lambda cpu: "HLT=1" in cpu)


def run(prefix, *arguments, **options):
    command = [prefix / "bin/grapnel", *arguments]
    return subprocess.run(command, text=True, capture_output=True, timeout=TIMEOUT, **options)


def stacks(prefix, *arguments):
    result = run(prefix, "bt", "--format", "json", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["threads"]


def names(thread):
    return [frame["function"] for frame in thread["frames"]]


def places(thread):
    """As the kernel prints them, without the sizes."""
    return [f"{frame['function']}+{frame['function_offset']}" for frame in thread["frames"] if not frame["inlined"]]


def places_in(trace):
    """Leaves out the frames that the kernel marks as guesses, the user's address, and suffixes such as .cold."""
    found = re.findall(r"^\[[^\]]*\] +(?:RIP: 0010:)?(\w+)[\w.]*(\+0x\w+)/0x", trace, re.MULTILINE)
    return [name + offset for name, offset in found]


def is_in_order(wanted, found):
    rest = iter(found)
    return all(name in rest for name in wanted)
