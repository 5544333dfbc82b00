"""Threads from other languages, runtimes, libraries and sanitizers."""

import shutil
from pathlib import Path

import pytest
from harness import LIBRARY, counts, functions, marked_line, need_cpu, need_real_kernel, output_of, require, threads


def frame_named(site, name):
    (frame,) = (frame for frame in site["stack"] if frame["function"] == name)
    return frame


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_std_thread_is_demangled_and_led_by_the_users_line(grapnel, compiled, compiler, level):
    program = compiled("threads.cpp", level, compiler=compiler)
    process = grapnel.watch(program).process
    assert counts(process) == (3, 2, 0)
    line = marked_line("threads.cpp", "grow")
    assert frame_named(process["sites"][0], "app::Pool<int>::grow")["line"] == line
    (started,) = (row for row in grapnel.text(program).splitlines() if row.startswith("  started"))
    assert "threads!app::Pool<int>::grow+0x" in started and started.endswith(f"threads.cpp:{line}")


@pytest.mark.parametrize("flags", [(), ("-Csymbol-mangling-version=v0",)], ids=["default", "v0"])
def test_rust_threads(grapnel, compiled, flags):
    need_cpu("x86_64")
    program = compiled("threads.rs", *flags, compiler="rustc")
    process = grapnel.watch(program).process
    assert counts(process) == (3, 2, 0)
    assert [thread["name"] for thread in threads(process)] == ["rusty"] * 2
    assert frame_named(process["sites"][0], "threads::start_workers")["line"] == marked_line(
        "threads.rs", "start_workers"
    )
    assert "  started  threads!threads::start_workers+0x" in grapnel.text(program)


@pytest.mark.parametrize(
    "source, flags, arguments, expected",
    [
        ("openmp.c", ("-fopenmp",), [], (3, 3, 0)),
        ("origins.c", (), ["timer"], (2, 1, 0)),
        ("origins.c", (), ["aio"], (1, 1, 0)),
    ],
)
def test_runtime_threads_are_listed_and_pass_the_gates(grapnel, compiled, source, flags, arguments, expected):
    program = compiled(source, *flags)
    process = grapnel.watch(program, *arguments, options=["--check", "--max-running", "0"]).process
    assert counts(process) == expected
    assert all(site["runtime"] for site in process["sites"])
    assert len(grapnel.text(program, *arguments).splitlines()) == 1


def test_libc_routine_does_not_make_a_thread_libcs(grapnel, compiled):
    (site,) = grapnel.watch(compiled("origins.c"), "libc_routine").process["sites"]
    assert (site["start_routine"]["function"], site["runtime"]) == ("pause", False)


def test_allocators_background_thread(grapnel, compiled):
    jemalloc = output_of("gcc", "-print-file-name=libjemalloc.so.2").strip()
    require(Path(jemalloc).exists(), "jemalloc")
    program = compiled("origins.c", "-Wl,--no-as-needed", jemalloc)
    (site,) = grapnel.watch(program, "nothing", env={"MALLOC_CONF": "background_thread:true"}).process["sites"]
    assert (counts(site), site["runtime"]) == ((1, 1, 0), True)


def test_library_constructor_before_main(grapnel, compiled):
    library = compiled("plugin.c", *LIBRARY, "-DIN_CONSTRUCTOR")
    (site,) = grapnel.watch(compiled("origins.c", "-Wl,--no-as-needed", library), "nothing").process["sites"]
    assert counts(site) == (1, 0, 1) and "starter" in functions(site)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_unloaded_libraries_at_one_address_stay_apart(grapnel, compiled, build_id):
    need_real_kernel()
    one, two = (
        compiled("plugin.c", *LIBRARY, f"-DSTARTER={n}", f"-Wl,--build-id={build_id},-z,max-page-size=4096")
        for n in ("one", "two")
    )
    run = grapnel.watch(compiled("origins.c"), "plugins", one, two, one, two, one, two, two)
    addresses = run.stdout.split()[:-1]
    assert set(addresses[0:6:2]) & set(addresses[1:6:2]), "the scenario needs an address to be reused"
    found = {
        site["stack"][1]["function"]: (site["stack"][1]["module"], site["unjoined"]) for site in run.process["sites"]
    }
    assert found == {"one": (str(one), 3), "two": (str(two), 4)}


def test_relative_library_is_named_after_a_chdir(grapnel, compiled, tmp_path):
    (tmp_path / "sub").mkdir()
    library = shutil.copy(compiled("plugin.c", *LIBRARY), tmp_path / "sub/plugin.so")
    run = grapnel.watch("env", "-C", "sub", "LEAVE_DIRECTORY=1", compiled("origins.c"), "plugins", "./plugin.so")
    assert frame_named(run.processes[1]["sites"][0], "starter")["module"] == str(library)


def test_tracker_starts_late_and_accepts_joins_of_unseen_threads(grapnel, compiled):
    script = 'export AGENT=$LD_PRELOAD; unset LD_PRELOAD; exec "$0" late_agent'
    process = grapnel.watch("sh", "-c", script, compiled("origins.c")).processes[1]
    assert counts(process) == (3, 0, 3) and "before grapnel's agent" in process["unobserved_because"]


def test_existing_preload_keeps_working(grapnel, compiled):
    run = grapnel.watch(compiled("leaks.c"), "mixed", env={"LD_PRELOAD": compiled("wrapper.c", *LIBRARY)})
    assert run.stdout == "wrapped\n" * 9
    site = run.process["sites"][0]
    assert (site["start_routine"]["function"], functions(site)[0]) == ("flush_worker", "flush_async")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_build_shows_the_programs_routine_and_caller(grapnel, compiled, compiler, sanitizer):
    need_cpu("x86_64")
    program = compiled("leaks.c", f"-fsanitize={sanitizer}", compiler=compiler)
    options = ["ASAN_OPTIONS=detect_leaks=1", "TSAN_OPTIONS=report_thread_leaks=0:atexit_sleep_ms=0"]
    run = grapnel.watch("env", *options, program, "mixed")
    own = [site for site in run.processes[1]["sites"] if not site["runtime"]]
    assert run.stderr == ""
    assert [sum(column) for column in zip(*map(counts, own))] == [9, 2, 3]
    assert (own[0]["start_routine"]["function"], functions(own[0])[0]) == ("flush_worker", "flush_async")


def test_timer_callbacks_that_stay_are_the_programs(grapnel, compiled):
    run = grapnel.watch(compiled("origins.c"), "stuck_timers", options=["--max-running", "2"], status=66)
    assert [(site["running"], site["runtime"]) for site in run.process["sites"]] == [(3, False), (1, True)]


def test_second_libc_is_never_clean(grapnel, compiled):
    process = grapnel.watch(compiled("origins.c"), "second_libc", compiled("plugin.c", *LIBRARY)).process
    assert not process["observed"] and "dlmopen" in process["unobserved_because"]


def test_library_that_gets_ahead_of_the_agent_is_never_clean(grapnel, compiled):
    library = compiled("plugin.c", *LIBRARY, "-DIN_CONSTRUCTOR", "-Wl,-z,initfirst")
    program = compiled("origins.c", "-Wl,--no-as-needed", library)
    assert not grapnel.watch(program, "nothing", options=["--check"], status=125).process["observed"]
