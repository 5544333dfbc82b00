"""Every thread's creation, finish, join and name, in programs whose leaks are known by construction."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import counts, marked_line, need_cpu, need_real_kernel, output_of, threads

BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in ("-O0", "-O2")]


@pytest.fixture(params=BUILDS, ids="".join)
def leaks(request, compiled):
    compiler, level = request.param
    return compiled("leaks.c", level, "-fomit-frame-pointer", compiler=compiler)


@pytest.mark.parametrize(
    "scenario, expected",
    [
        ("mixed", (9, 2, 3)),
        ("finishes", (3, 0, 3)),
        ("posix_releases", (9, 0, 0)),
        ("odd_releases", (2, 0, 0)),
        ("c11", (3, 0, 1)),
        ("failed_joins", (2, 0, 1)),
        ("stuck_destructor", (1, 1, 0)),
        ("racing_creators", (24024, 0, 20)),
    ],
)
def test_counts_are_as_built(grapnel, leaks, scenario, expected):
    if expected[0] > 1000:
        need_real_kernel()
    process = grapnel.watch(leaks, scenario).process
    assert counts(process) == expected
    assert (process["observed"], process["dropped"], process["failed_creates"]) == (True, 0, 0)


def test_sites_name_the_lines_worst_first(grapnel, leaks):
    process = grapnel.watch(leaks, "mixed").process
    assert (process["executable"], process["end"], process["peak"]) == (str(leaks), {"exit_code": 0}, 3)
    flush, listener, *joined = process["sites"]
    assert (counts(flush), counts(listener), sum(site["created"] for site in joined)) == ((3, 0, 3), (2, 2, 0), 4)

    assert flush["start_routine"]["function"] == "flush_worker"
    assert [(f["function"], Path(f["file"]).name, f["line"], f["inlined"]) for f in flush["stack"][:3]] == [
        (name, "leaks.c", marked_line("leaks.c", name), name == "flush_async")
        for name in ("flush_async", "handle_request", "mixed")
    ]
    assert flush["stack"][-1]["function"] == "_start"
    assert [(t["name"], t["state"], t["detached"]) for t in flush["threads"]] == [("flush", "unjoined", False)] * 3
    assert [(t["name"], t["state"], t["stack_size"]) for t in listener["threads"]] == [
        ("listener", "running", 256 << 10)
    ] * 2
    assert listener["stack"][0]["line"] == marked_line("leaks.c", "start_listener")


def test_frame_offsets_agree_with_binutils(grapnel, leaks):
    frame = grapnel.watch(leaks, "mixed").process["sites"][0]["stack"][1]
    (start,) = re.findall(r"^(\w+) t handle_request$", output_of("nm", leaks), re.M)
    assert int(frame["module_offset"], 16) == int(start, 16) + int(frame["function_offset"], 16)
    assert f"Build ID: {frame['build_id']}\n" in output_of("readelf", "-n", leaks)


def test_c11_site_runs_the_programs_routine(grapnel, leaks):
    site = grapnel.watch(leaks, "c11").process["sites"][0]
    assert (site["start_routine"]["function"], site["runtime"]) == ("c11_worker", False)
    assert marked_line("leaks.c", "c11") == site["stack"][1]["line"]


def test_latest_name_is_kept_and_inherited(grapnel, leaks):
    run = grapnel.watch(leaks, "names", "from-outside")
    found = threads(run.process)
    assert sorted((t["name"], t["state"]) for t in found) == [
        ("by-prctl-and-fa", "running"),
        ("by-prctl-and-fa", "unjoined"),
        ("from-outside", "running"),
    ]
    assert [t["tid"] for t in found if t["state"] == "unjoined"] == [int(run.stdout)]


def test_default_stack_size_follows_the_limit(grapnel, compiled):
    need_real_kernel()
    process = grapnel.watch("prlimit", "--stack=2097152", compiled("leaks.c"), "detached_runner").processes[1]
    assert [(t["stack_size"], t["detached"]) for t in threads(process)] == [(2 << 20, True)]


def test_deep_stack_is_cut_and_says_so(grapnel, compiled):
    (site,) = grapnel.watch(compiled("leaks.c"), "deep").process["sites"]
    assert site["stack_truncated"]
    assert sum(not frame["inlined"] for frame in site["stack"]) == 256


@pytest.mark.parametrize("scenario", ["mixed", "finishes", "names"])
def test_unjoined_counts_agree_with_thread_sanitizer(grapnel, compiled, scenario):
    need_cpu("x86_64")
    peer = subprocess.run([compiled("leaks.c", "-fsanitize=thread"), scenario, "x"], text=True, capture_output=True)
    leaked = peer.stderr.count("WARNING: ThreadSanitizer: thread leak")
    leaked += sum(map(int, re.findall(r"And (\d+) more similar thread leaks", peer.stderr)))
    assert grapnel.watch(compiled("leaks.c"), scenario, "x").process["unjoined"] == leaked > 0
