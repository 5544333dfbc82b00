"""What each release wrote of `keeper 2`, built with `gcc -g -O0`, must still be read."""

import json

import pytest
from harness import PROGRAMS, output_of

STORED = PROGRAMS.parent / "stored"
RELEASES = ["0.1.0"]


@pytest.mark.parametrize("release", RELEASES)
def test_baseline_still_knows_its_site(grapnel, compiled, release):
    keeper, options = compiled(STORED / "keeper.c", "-O0"), ("--baseline", STORED / f"{release}.json")
    grapnel.watch(keeper, "2", options=options)
    assert "grew from 2 to 3" in grapnel.watch(keeper, "3", options=options, status=66).stderr


@pytest.mark.parametrize("release", RELEASES)
def test_trace_opens_whole(grapnel, release):
    report = json.loads(output_of(grapnel.path, "report", "--format=json", STORED / f"{release}.trace"))
    calls = {function["function"]: function["calls"] for function in report["functions"]}
    assert calls == {"main": 1, "start_one": 2, "pthread_create": 2, "count_down": 10}
