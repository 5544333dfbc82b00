"""Formats, filters, gates and names."""

import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import LIBRARY, await_state, counts, functions, marked_line, threads

HOSTILE = b'\x1b[2J\n"\\\xff\xc2\x9b\xc3\xa9\xe2\x82'


@pytest.fixture
def leaks(compiled):
    return compiled("leaks.c")


def test_clean_run_is_one_line(grapnel, leaks):
    text = grapnel.text(leaks, "posix_releases")
    assert re.fullmatch(rf"{leaks} \(pid \d+\) exited with 0: no leaked threads, of 9 created\n", text)


def test_text_leads_with_the_answer_and_the_users_line(grapnel, leaks):
    lines = grapnel.text(leaks, "mixed").splitlines()
    assert lines[0].endswith("exited with 0: 3 threads never joined, 2 still running, of 9 created")
    assert re.fullmatch(r"3 never joined, holding \d+ MiB of stack +site [0-9a-f]{16}", lines[2])
    assert re.fullmatch(r"  runs     leaks!flush_worker +\S+/leaks.c:\d+", lines[3])
    assert re.fullmatch(
        rf"  started  leaks!flush_async \(inlined\) +\S+:{marked_line('leaks.c', 'flush_async')}", lines[4]
    )
    assert any(line.startswith("2 still running, holding 512 KiB of stack") for line in lines)
    assert not any("libc" in line or "\x1b" in line for line in lines)


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_colour_on_a_terminal(grapnel, leaks, no_color, coloured):
    screen, terminal = pty.openpty()
    grapnel.text(leaks, "mixed", stderr=terminal, env={"NO_COLOR": no_color, "TERM": "xterm"})
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured


def test_json_goes_to_stderr_without_a_file(grapnel, leaks):
    report = json.loads(grapnel.text(leaks, "mixed", options=["--format", "json"]))
    assert (report["version"], report["command"]) == (1, [str(leaks), "mixed"])
    assert report["processes"][0]["sites"][0]["managed_stack"] == []


def test_matrix_format(grapnel, leaks):
    report = grapnel.watch(leaks, "mixed", options=["--format", "matrix"]).report
    assert set(report) == {"PthreadHook_not_exited", "PthreadHook_not_released"}
    (running,), (unjoined,) = report["PthreadHook_not_exited"], report["PthreadHook_not_released"]
    assert (running["count"], unjoined["count"], running["java"]) == ("2", "3", "")
    assert running["hash"].isdecimal() and running["hash"] != unjoined["hash"]
    assert [(thread["tid"].isdecimal(), thread["name"]) for thread in running["threads"]] == [(True, "listener")] * 2
    assert re.fullmatch(rf"#pc [0-9a-f]+ start_listener \({leaks}\);(#pc [0-9a-f]+ \S+ \(\S+\);)+", running["native"])


def test_hostile_name_stays_text(grapnel, leaks):
    assert r"""\x1b[2J\x0a"\\xff\xc2\x9bé\xe2\x82 (""" in grapnel.text(leaks, "names", HOSTILE)
    assert '\x1b[2J\n"\\\ufffd\x9bé\ufffd\ufffd' in [
        t["name"] for t in threads(grapnel.watch(leaks, "names", HOSTILE).process)
    ]


@pytest.mark.parametrize(
    "pattern, expected, peak",
    [("flush", (3, 0, 3), 1), ("l*", (6, 2, 0), 3), ("re:^(flush|list)", (5, 2, 3), 2), ("none", (0, 0, 0), 0)],
)
def test_name_filters_the_totals_too(grapnel, leaks, pattern, expected, peak):
    process = grapnel.watch(leaks, "mixed", options=["--name", pattern]).process
    assert (counts(process), process["peak"]) == (expected, peak)


def test_name_counts_threads_long_since_joined(grapnel, leaks):
    process = grapnel.watch(leaks, "named_churn", "30000", options=["--name", "re:job|keeper"]).process
    assert (counts(process), process["peak"], process["dropped"]) == ((20001, 1, 0), 3, 0)


@pytest.mark.parametrize(
    "scenario, options, status",
    [
        ("posix_releases", ["--check", "--max-running", "0"], 0),
        ("finishes", ["--check"], 66),
        ("stuck_destructor", ["--check"], 66),
        ("detached_runner", ["--check"], 0),
        ("mixed", ["--max-running", "2"], 0),
        ("mixed", ["--max-running=1"], 66),
        ("mixed", ["--check", "--name", "none"], 0),
    ],
)
def test_gates(grapnel, leaks, scenario, options, status):
    run = grapnel.watch(leaks, scenario, options=options, status=status)
    assert ("failed" in run.stderr and "leaks.c:" in run.stderr) == (status == 66)


def test_gates_apply_per_process_and_keep_a_failing_status(grapnel, leaks):
    twice = f"{leaks} mixed; {leaks} mixed; exit $0"
    grapnel.watch("sh", "-c", twice, "0", options=["--max-running", "2"])
    assert "--check failed" in grapnel.watch("sh", "-c", twice, "3", options=["--check"], status=3).stderr


def test_output_name_and_extension(grapnel, leaks, tmp_path):
    assert grapnel.text(leaks, "mixed", options=["-o", "%e-%p-100%%.json"]) == ""
    (path,) = tmp_path.iterdir()
    assert path.name == f"leaks-{json.loads(path.read_text())['processes'][0]['pid']}-100%.json"


def test_output_through_a_link_keeps_link_and_rights(grapnel, leaks, tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    grapnel.text(leaks, "mixed", options=["-o", "link"])
    assert "never joined" in (tmp_path / "real").read_text() and (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_output_to_stdout_follows_the_programs_own(grapnel, tmp_path):
    with open(tmp_path / "out", "w") as out:
        grapnel.text("echo", "first", options=["-o", "/dev/stdout"], stdout=out)
    assert re.fullmatch(r"first\necho .*no leaked threads.*\n", (tmp_path / "out").read_text())


def first_site(grapnel, *command):
    return grapnel.watch(*command).process["sites"][0]


def test_stripped_binary_gives_module_and_offset(grapnel, compiled, leaks):
    frame = first_site(grapnel, compiled("leaks.c", "-s"), "mixed")["stack"][0]
    assert (frame["function"], frame["file"], frame["line"], frame["function_offset"]) == (None,) * 4
    assert frame["module_offset"] == first_site(grapnel, leaks, "mixed")["stack"][0]["module_offset"]
    assert f"  started  leaks+{frame['module_offset']}\n" in grapnel.text(compiled("leaks.c", "-s"), "mixed")


@pytest.mark.parametrize(
    "flags", [("-gdwarf-4",), ("-gz",), ("-gsplit-dwarf",), ("-no-pie",), ("-flto",), ("-fuse-ld=lld",)], ids="".join
)
def test_kinds_of_build(grapnel, compiled, flags):
    site = first_site(grapnel, compiled("leaks.c", *flags), "mixed")
    names = ["flush_async", "handle_request"]
    assert [(f["function"], f["line"]) for f in site["stack"][:2]] == [(n, marked_line("leaks.c", n)) for n in names]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_separate_debug_file_is_used_only_if_it_matches(grapnel, compiled, tmp_path, build_id):
    original = compiled("leaks.c", f"-Wl,--build-id={build_id}")
    program, debug = tmp_path / "app", tmp_path / ".debug/app.debug"
    debug.parent.mkdir()
    subprocess.run(["objcopy", "--only-keep-debug", original, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", original, program], check=True)
    assert first_site(grapnel, program, "mixed")["stack"][0]["line"] == marked_line("leaks.c", "flush_async")
    subprocess.run(
        ["objcopy", "--only-keep-debug", compiled("leaks.c", "-O1", f"-Wl,--build-id={build_id}"), debug], check=True
    )
    assert functions(first_site(grapnel, program, "mixed"))[0] is None


def test_debug_package_is_found_by_build_id(grapnel, leaks):
    (frame,) = (f for f in first_site(grapnel, leaks, "mixed")["stack"] if f["function"] == "__libc_start_call_main")
    assert frame["file"].endswith("libc_start_call_main.h")


@pytest.mark.parametrize(
    "replace, named", [(os.replace, True), (shutil.copyfile, False)], ids=["renamed", "overwritten"]
)
def test_library_replaced_during_the_run(grapnel, compiled, tmp_path, replace, named):
    library = shutil.copy(compiled("plugin.c", *LIBRARY), tmp_path / "plugin.so")
    newer = shutil.copy(compiled("plugin.c", *LIBRARY, "-DSTARTER=newer"), tmp_path / "newer.so")
    started = grapnel.start_until_ready(compiled("origins.c"), "plugins", library)
    await_state(lambda: library in [path.resolve() for path in Path(f"/proc/{started.pid}/fd").iterdir()])
    replace(newer, library)
    run = grapnel.finish(started)
    names = functions(run.process["sites"][0])
    assert "newer" not in names and ("starter" in names) == named
    assert run.report["unnamed_modules"] == ([] if named else [str(library)])


def test_site_id_holds_across_runs_and_rebuilds(grapnel, compiled, leaks):
    builds = [leaks, leaks, compiled("leaks.c", "-O0"), compiled("leaks.c", "-no-pie", "-fstack-protector-all")]
    ids = [[site["id"] for site in grapnel.watch(build, "mixed").process["sites"][:2]] for build in builds]
    assert ids == [ids[0]] * 4 and ids[0][0] != ids[0][1]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_site_id_ignores_lambda_numbers(grapnel, compiled, compiler):
    before, after = (
        first_site(grapnel, compiled("threads.cpp", "-O0", *f, compiler=compiler)) for f in [(), ("-DEXTRA_LAMBDA",)]
    )
    assert functions(before) != functions(after) and before["id"] == after["id"]


def test_site_id_holds_when_local_cxx_functions_are_inlined(grapnel, compiled):
    assert (
        len({first_site(grapnel, compiled("threads.cpp", level, compiler="g++"))["id"] for level in ("-O0", "-O2")})
        == 1
    )


def test_name_that_linux_cut_short_matches_whole(grapnel, leaks):
    assert counts(grapnel.watch(leaks, "names", "x", options=["--name", "by-prctl-and-far-too-long"]).process) == (
        2,
        1,
        1,
    )
    assert "of 0 created with a name like 'typo'" in grapnel.text(leaks, "mixed", options=["--name", "typo"])


def test_output_to_the_file_that_the_program_writes_keeps_both(grapnel, tmp_path):
    with open(tmp_path / "log", "w") as log:
        grapnel.text("echo", "first", options=["-o", "log"], stdout=log)
    assert (tmp_path / "log").read_text().startswith("first\necho ")


def test_output_through_a_dangling_link(grapnel, tmp_path):
    (tmp_path / "link").symlink_to("new")
    grapnel.text("true", options=["-o", "link"])
    assert "no leaked threads" in (tmp_path / "new").read_text()
