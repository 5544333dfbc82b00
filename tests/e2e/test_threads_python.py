"""Python's stacks and names. GRAPNEL_TEST_PYTHONS may list more interpreters to try."""

import re
from pathlib import Path

import pytest
from harness import (
    IS_EMULATED,
    LIBRARY,
    PROGRAMS,
    counts,
    functions,
    marked_line,
    need,
    need_cpu,
    need_real_kernel,
    output_of,
    require,
)
from managed import DEEPEST_STACK, HOSTILE_NAME, LONG_NAME, LONGEST_NAME, attached_twice, creators
from managed import counts_by_creator, frames_in, ids, own_names, own_sites, runtimes, site_of

MOST_POOLS = 8
SOURCE = "leaks.py"
SCRIPT = PROGRAMS / SOURCE


@pytest.fixture(params=runtimes("/usr/bin/python3", "GRAPNEL_TEST_PYTHONS"))
def python(request):
    need(request.param)
    return request.param


def test_threads_timers_and_pools_are_sites_of_the_functions_that_started_them(grapnel, python):
    process = grapnel.watch(python, SCRIPT, "pools_and_threads").process
    assert counts_by_creator(process, SOURCE) == [
        ("bare", 2, 2, 0),
        ("export_report", 6, 6, 0),
        ("poll", 1, 1, 0),
        ("schedule_refresh", 4, 4, 0),
        ("tidy_pool", 1, 0, 0),
    ]
    assert len(set(ids(process))) == 5
    site = site_of(process, SOURCE, "export_report")
    assert frames_in(site, SOURCE)[:2] == [
        ("export_report", marked_line(SOURCE, "export")),
        ("pools_and_threads", marked_line(SOURCE, "requests")),
    ]
    assert [frame["function"] for frame in site["managed_stack"][:3]] == ["start", "_adjust_thread_count", "submit"]
    assert sorted(thread["name"] for thread in site["threads"]) == 3 * ["export_0"] + 3 * ["export_1"]


def test_text_leads_with_the_programs_line(grapnel, python):
    text = grapnel.text(python, SCRIPT, "pools_and_threads")
    assert re.search(rf"started +export_report +\S*leaks\.py:{marked_line(SOURCE, 'export')}\n", text)
    assert re.search(r"through +submit +\S*concurrent/futures/thread\.py:\d+\n", text)
    assert "runs" not in text and "!" not in text and "_adjust_thread_count" not in text


def test_names_are_pythons(grapnel, python):
    need_real_kernel()
    expected = [LONG_NAME + "1", LONG_NAME + "2", HOSTILE_NAME, "x" * LONGEST_NAME]
    assert own_names(grapnel.watch(python, SCRIPT, "names").process) == sorted(expected)
    assert counts(grapnel.watch(python, SCRIPT, "names", options=["--name", "*-done-?"]).process) == (10, 0, 0)


def test_hostile_names_stay_text(grapnel, python):
    script = "import os, threading as t\ndef f(): t.Timer(99, f).start()\n"
    script += r"f.__code__ = f.__code__.replace(co_name='\x1b[2J\n', co_filename='\x07' * 5000); f(); os._exit(0)"
    text = grapnel.text(python, "-c", script)
    assert r"\x1b[2J\x0a" in text and "\x1b" not in text and "\x07" not in text


def test_specialising_does_not_split_a_site(grapnel, python):
    need_real_kernel()
    assert [site["created"] for site in grapnel.watch(python, SCRIPT, "hot").process["sites"]] == [500]


def test_ids_hold_when_lines_move_and_under_another_interpreter(grapnel, python, tmp_path):
    need_cpu("x86_64")
    need("python3.11-dbg")
    (tmp_path / SOURCE).write_text("\n\n" + SCRIPT.read_text())
    moved = grapnel.watch("python3.11-dbg", tmp_path / SOURCE, "pools_and_threads").process
    assert ids(moved) == ids(grapnel.watch(python, SCRIPT, "pools_and_threads").process)


def test_ids_tell_scripts_apart(grapnel, python, tmp_path):
    for name in "a.py", "b.py":
        (tmp_path / name).write_text("import os, threading\nthreading.Timer(99, print).start()\nos._exit(0)")
    assert ids(grapnel.watch(python, "a.py").process) != ids(grapnel.watch(python, "b.py").process)


@pytest.mark.parametrize("moved", ["", "\n"], ids=["in place", "moved"])
def test_a_baseline_names_only_the_pool_that_grew(grapnel, python, tmp_path, moved):
    script = """import concurrent.futures as futures, os, sys, time
for name, size in ("orders", 2), ("billing", int(sys.argv[1])):
    pool = futures.ThreadPoolExecutor(size, name)
    for _ in range(size): pool.submit(time.sleep, 99)
os._exit(0)"""
    (tmp_path / "pools.py").write_text(script)
    grapnel.watch(python, "pools.py", "3")
    grapnel.report_path.rename(tmp_path / "baseline.json")
    (tmp_path / "pools.py").write_text(moved + script)
    run = grapnel.watch(python, "pools.py", "4", options=["--baseline", "baseline.json"], status=66)
    assert [site["pool"] for site in run.process["sites"] if site["baseline"]["exceeded"]] == ["billing"]
    assert "grew from 3 to 4" in run.stderr and "orders" not in run.stderr


def test_a_baseline_names_only_the_line_that_grew(grapnel, python, tmp_path):
    loop = "for _ in range(int(sys.argv[{}])): threading.Timer(99, print).start()\n"
    script = "import os, sys, threading\n" + loop.format(1) + loop.format(2) + "os._exit(0)"
    grapnel.watch(python, "-c", script, "2", "3")
    grapnel.report_path.rename(tmp_path / "baseline.json")
    said = grapnel.watch(python, "-c", script, "2", "4", options=["--baseline", "baseline.json"], status=66).stderr
    assert "grew from 3 to 4" in said and "has 1 new or grown site\n" in said


def test_a_deep_stack_is_cut_and_says_so(grapnel, python):
    (site,) = grapnel.watch(python, SCRIPT, "deep").process["sites"]
    assert len(site["managed_stack"]) == DEEPEST_STACK and site["stack_truncated"]


def check_unharmed(grapnel, python):
    command = [python, "-X", "dev", "-W", "ignore", SCRIPT, "unharmed"]
    printed = grapnel.watch(*command).stdout
    assert printed == output_of(*command) and "references True\nmemory True\n" in printed


def test_reading_leaves_no_reference_or_exception_and_runs_no_code(grapnel, python):
    need_real_kernel()
    check_unharmed(grapnel, python)


def test_a_debug_build_finds_nothing_to_assert(grapnel):
    need_cpu("x86_64")
    need("python3.11-dbg")
    check_unharmed(grapnel, "python3.11-dbg")


def test_an_extension_has_both_stacks_only_while_it_holds_the_gil(grapnel, python, compiled):
    command = [python, SCRIPT, "native", compiled("python_extension.c", *LIBRARY)]
    without, held = sorted(grapnel.watch(*command).process["sites"], key=lambda site: len(site["managed_stack"]))
    assert frames_in(held, SOURCE)[0] == ("native", marked_line(SOURCE, "with the GIL"))
    assert functions(held)[0] == functions(without)[0] == "start_native" and without["managed_stack"] == []
    assert (held["missing_managed_stack"], without["missing_managed_stack"]) == (None, "Python")
    assert grapnel.text(*command).count("its Python stack could not be read") == 1


def test_executors_that_one_stack_feeds_are_told_apart_by_name(grapnel, python):
    sites = own_sites(grapnel.watch(python, SCRIPT, "fed_together").process)
    assert sorted((site["pool"], site["running"]) for site in sites) == [
        ("ThreadPoolExecutor", 20),
        ("billing", 1),
        ("orders", 4),
    ]


def test_executors_with_many_names_make_few_sites(grapnel, python):
    sites = own_sites(grapnel.watch(python, SCRIPT, "for_each_tenant").process)
    assert [site["running"] for site in sites] == [26 - MOST_POOLS] + MOST_POOLS * [1]


def test_text_shows_identical_workers_once(grapnel, python):
    need_real_kernel()
    text = grapnel.text(python, SCRIPT, "preforks")
    assert (text.count("poller ("), text.count("started  schedule_refresh")) == (2, 1)
    assert re.search(r"the same threads are left in 8 more processes: pid (\d+, ){5}\d+ and 2 more\n", text)
    assert "12 threads still running" in text.splitlines()[0]


def test_a_forked_child_has_stacks_of_its_own(grapnel, python):
    need_real_kernel()
    processes = grapnel.watch(python, SCRIPT, "forked").processes
    assert [counts_by_creator(each, SOURCE) for each in processes] == [
        [("poll", 1, 1, 0)],
        [("schedule_refresh", 1, 1, 0)],
    ]


def test_libpython_may_be_loaded_privately_restarted_and_unloaded(grapnel, python, compiled):
    ask = (
        "import sys, sysconfig as c; print(c.get_config_var('LIBDIR'), 'libpython%d.%d.so.1.0' % sys.version_info[:2])"
    )
    directory, name = output_of(python, "-c", ask).split()
    library = next(Path(directory).glob(name), None) or next(Path(directory).glob(f"*/{name}"), None)
    require(library, name)
    script = "import os, threading\ndef embedded():\n  t = threading.Thread(); t.start(); t.join()\nembedded()\n"
    # Or it would be unloaded under the ending thread. qemu-user has one of its own.
    script += f"while len(os.listdir('/proc/self/task')) > {1 + IS_EMULATED}: pass"
    home = output_of(python, "-c", "import sys; print(sys.base_prefix)").strip()
    process = grapnel.watch(compiled("python_host.c"), library, script, env={"PYTHONHOME": home}).process
    assert [(site["created"], frames_in(site, "<string>")) for site in own_sites(process)] == [
        (1, []),
        (2, [("embedded", 3), ("<module>", 4)]),
    ]


def test_attaching_gives_stacks_and_python_runs_on_afterwards(grapnel, python):
    need_real_kernel()
    seen = attached_twice(grapnel, [python, SCRIPT, "requests"])
    assert [creators(process, SOURCE) for process in seen] == 2 * [["schedule_refresh"]]
