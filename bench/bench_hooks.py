"""What hooks cost, beside a direct call and an LD_PRELOAD wrapper."""

import re
import shutil
import tempfile
from functools import partial
from pathlib import Path

from measure import Command, medians, row, run, table

MODULES = 130


def number(command: Command, preload: str = "") -> float:
    return float(run(["taskset", "-c", "0", "env", f"LD_PRELOAD={preload}", *command]))


def calls(program: Path) -> None:
    contenders = {
        "direct call": ("direct", ""),
        "LD_PRELOAD wrapper": ("direct", "wrapper"),
        "import hook": ("import", ""),
        "entry hook": ("entry", ""),
        "plain forwarder": ("direct", "forwarder"),
        "API table": ("direct", "table"),
    }
    times = medians(
        11,
        {
            label: partial(number, [program, "call", kind], library and str(program.parent / f"libhook_{library}.so"))
            for label, (kind, library) in contenders.items()
        },
    )
    peers = {"import hook": "LD_PRELOAD wrapper", "entry hook": "LD_PRELOAD wrapper", "API table": "plain forwarder"}
    table("One call", "Through", "ns", "Against its peer")
    for label, value in times.items():
        row(label, f"{value:.2f}", f"{value / times[peers[label]]:.2f}x the {peers[label]}" if label in peers else "")


def library_path(name: str) -> str:
    return run(["gcc", f"-print-file-name={name}"]).strip()


def with_many_modules(program: Path, directory: Path) -> None:
    """Copies of real libraries, each with its own imports, and last the one that defines what is hooked."""
    originals = [library_path(name) for name in ("libz.so.1", "libjansson.so.4", "libelf.so.1", "libcmocka.so.0")]
    copies = [shutil.copy(originals[i % len(originals)], directory / f"copy{i}.so") for i in range(MODULES - 5)]
    definer = library_path("libstdc++.so.6")
    names = re.findall(r"^\w+ [TW] (_ZNSt\w{1,100})@@", run(["nm", "-D", definer]), re.MULTILINE)
    (directory / "names").write_text("\n".join(names))
    libraries = [*copies, definer]

    counts = [1, 100, 1000]
    times = medians(
        21, {str(n): partial(number, [program, "install", str(n), directory / "names", *libraries]) for n in counts}
    )
    table(f"Installing import hooks, with {MODULES} modules loaded", "Hooks", "ms", "Against one")
    for label, value in times.items():
        row(label, f"{value:.2f}", f"{value / times['1']:.1f}x")

    kinds = {"direct": "no hook", "import": "a hook", "callers": "a hook with `callers`"}
    times = medians(15, {kind: partial(number, [program, "load", kind, *libraries]) for kind in kinds})
    table("dlopen and dlclose of zlib, in µs", "With", "µs", "Added")
    for kind, value in times.items():
        row(kinds[kind], f"{value:.1f}", f"{value - times['direct']:.1f}")


def main(build: Path) -> None:
    calls(build / "bench/hook_costs")
    with tempfile.TemporaryDirectory() as directory:
        with_many_modules(build / "bench/hook_costs", Path(directory))
