"""Threads that outlive their library."""

import pytest
from harness import LIBRARY, functions


@pytest.fixture
def command(compiled):
    return compiled("stranded.c"), *(compiled("stranded.c", *LIBRARY, f"-DPLUGIN={n}") for n in (1, 2))


def test_only_the_thread_of_the_unloaded_library_is_flagged(grapnel, command):
    sites = grapnel.watch(*command).process["sites"]
    flags = [(site["start_routine"]["module"], t["in_unloaded_library"]) for site in sites for t in site["threads"]]
    assert sorted(flags) == sorted([(str(command[1]), True), (str(command[2]), False), (str(command[2]), False)])
    assert grapnel.text(*command).count("was unloaded") == 1


def test_a_destructors_stack_has_no_frame_of_grapnels(grapnel, command):
    (site,) = (site for site in grapnel.watch(*command).process["sites"] if "plugin_end" in functions(site))
    assert "main" in functions(site) and not any("grapnel-agent" in frame["module"] for frame in site["stack"])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_std_thread_belongs_to_the_library_that_made_it(grapnel, compiled, level):
    plugins = [compiled("stranded.cpp", level, *LIBRARY, f"-DPLUGIN={n}", compiler="g++") for n in (1, 2)]
    sites = grapnel.watch(compiled("stranded.cpp", level, compiler="g++"), *plugins).process["sites"]
    (flagged,) = (site for site in sites if site["threads"][0]["in_unloaded_library"])
    assert len(sites) == 3 and str(plugins[0]) in [frame["module"] for frame in flagged["stack"]]
