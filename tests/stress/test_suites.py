"""CPython's own tests of threads, processes and signals end the same under grapnel as without it."""

import functools
import json
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
from harness import need, output_of

pytestmark = pytest.mark.slow
PYTHON = "/usr/bin/python3.11"
SUITES = (
    "test_threading",
    "test_subprocess",
    "test_signal",
    "test_thread",
    "test_fork1",
    "test_faulthandler",
    "test_posix",
)


@functools.cache
def verdicts(directory, suite, *launcher):
    need(PYTHON)
    results = directory / f"{suite}.xml"
    results.unlink(missing_ok=True)
    command = [*launcher, PYTHON, "-m", "test", "--junit-xml", results, suite]
    done = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, timeout=900)
    assert results.exists(), done
    cases = ElementTree.parse(results).iter("testcase")
    return {case.get("name"): [part.tag for part in case if not part.tag.startswith("system-")] for case in cases}


def check_suite(scratch, suite, *launcher):
    bare = verdicts(scratch, suite)
    assert [] in bare.values()
    assert verdicts(scratch, suite, *launcher) == bare


@pytest.mark.parametrize("suite", SUITES)
def test_threads(prefix, scratch, tmp_path, suite):
    check_suite(scratch, suite, prefix / "bin/grapnel", "threads", "-o", tmp_path / "report.json", "--")
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["processes"][0]["observed"] and report["dropped"] == 0
    assert "thread" not in suite or report["processes"][0]["created"] > 10


@pytest.mark.parametrize("suite", SUITES)
def test_trace(prefix, scratch, tmp_path, suite):
    grapnel, trace = prefix / "bin/grapnel", tmp_path / "trace"
    check_suite(scratch, suite, grapnel, "trace", "--last", "16M", "-o", trace, "--")
    report = json.loads(output_of(grapnel, "report", "--format=json", trace))
    assert report["complete"] and report["calls"] + report["overwritten"] > 100_000
