"""Children, execs, daemons, sudden ends, containers and dropped privileges."""

import os
import shutil
import signal

import pytest
from harness import CPU, FOR_32_BITS, Grapnel, await_state, counts, need_namespaces, need_root

DROP = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

LOADER = {"x86_64": "lib64/ld-linux-x86-64.so.2", "aarch64": "lib/ld-linux-aarch64.so.1"}[CPU]


@pytest.fixture
def program(compiled):
    return compiled("processes.c")


@pytest.mark.parametrize(
    "how, status, end",
    [
        ("_exit", 7, {"exit_code": 7}),
        ("main_exit", 0, {"exit_code": 0}),
        ("segv", 139, {"signal": 11}),
        ("abort", 134, {"signal": 6}),
        ("kill", 137, {"signal": 9}),
    ],
)
def test_report_survives_the_end(grapnel, program, how, status, end):
    process = grapnel.watch(program, "leak", "2", how, status=status).process
    assert (counts(process), process["end"]) == ((2, 0, 2), end)
    child = grapnel.watch("sh", "-c", f"{program} leak 2 {how}; true").processes[1]
    assert (counts(child), child["end"]) == ((2, 0, 2), end)


def test_report_survives_closing_every_descriptor(grapnel, program):
    assert [p["unjoined"] for p in grapnel.watch(program, "close_everything").processes] == [2, 3]


def test_forked_children_start_afresh(grapnel, program):
    processes = grapnel.watch(program, "forks").processes
    assert [(counts(p), p["end"]) for p in processes] == [
        ((2, 1, 0), {"exit_code": 0}),
        ((2, 0, 2), {"exit_code": 5}),
        ((3, 0, 3), {"exit_code": 0}),
        ((4, 0, 4), {"signal": 9}),
    ]
    assert len({p["pid"] for p in processes}) == 4


@pytest.mark.parametrize("how", ["execv", "fexecve", "execveat", "posix_spawn", "vfork"])
def test_every_way_to_start_a_program(grapnel, program, compiled, how):
    parent, child = grapnel.watch(program, "start", how, program, "leak", "2").processes
    assert (counts(parent), counts(child), child["end"]) == ((1, 1, 0), (2, 0, 2), {"exit_code": 0})
    assert ("exec" in parent["end"]) == (parent["pid"] == child["pid"]) == ("exec" in how)

    _, static = grapnel.watch(program, "start", how, compiled("processes.c", "-static"), "leak", "2").processes
    assert not static["observed"] and "statically linked" in static["unobserved_because"]


@pytest.mark.parametrize("first_line", ["#!/bin/sh\n", "#! /usr/bin/env bash\n", ""])
def test_script_lists_only_images_with_threads(grapnel, program, tmp_path, first_line):
    script = tmp_path / "run.sh"
    script.write_text(f"{first_line}ls | cat\n{program} leak 1\nexec {program} leak 2\n")
    script.chmod(0o755)
    assert [(p["observed"], p["unjoined"]) for p in grapnel.watch(script).processes] == [
        (True, 0),
        (True, 1),
        (True, 2),
    ]


def test_program_run_through_the_loader(grapnel, program):
    process = grapnel.watch(f"/{LOADER}", program, "leak", "1").process
    assert (process["executable"], process["sites"][0]["start_routine"]["function"]) == (str(program), "finish")


def test_more_children_than_the_recording_holds_at_once(grapnel, program):
    run = grapnel.watch(program, "many_children", "4000")
    assert run.report["dropped"] == 0
    assert [counts(p) for p in run.processes] == [(0, 0, 0)] + [(1, 0, 1)] * 4000


def test_live_daemon_is_reported_and_runs_on(grapnel, program):
    started = grapnel.start_until_ready(program, "daemonise")
    started.wait()
    run = grapnel.finish(started)
    daemon = run.processes[1]
    assert (counts(daemon), daemon["end"]) == ((2, 2, 0), None)
    assert daemon["pid"] in [process["pid"] for process in run.report["alive"]]
    assert "still alive: " in run.stderr and run.stdout == "daemon done\n"


def test_wait_sees_the_daemon_out(grapnel, program):
    run = grapnel.watch(program, "daemonise", options=["--wait"])
    assert (counts(run.processes[1]), run.processes[1]["end"], run.report["alive"]) == ((3, 2, 1), {"exit_code": 0}, [])


def test_signal_during_wait_reaches_the_daemon(grapnel, program):
    started = grapnel.start_until_ready(program, "daemonise", options=["--wait"])
    await_state(lambda: [os.readlink(f"/proc/{pid}/cwd") for pid in grapnel.children(started)] == ["/"])
    started.terminate()
    started.wait()
    assert grapnel.finish(started).processes[1]["end"] == {"signal": signal.SIGTERM}


def test_wait_ignores_the_shells_own_children(grapnel, program):
    launcher = ["bash", "-c", 'exec "$@" 2> >(cat >&2)', "bash"]
    assert grapnel.watch(program, "leak", "1", options=["--wait"], launcher=launcher).report["alive"] == []


def test_child_in_the_middle_of_exec_is_not_called_unobserved(grapnel):
    for _ in range(20):
        grapnel.watch("sh", "-c", "(for i in $(seq 30); do /bin/true; done) & sleep 0.01", options=["--check"])


@pytest.mark.parametrize("emptier", [["env", "-i"], ["env", "-u", "LD_PRELOAD"], ["env", "-u", "GRAPNEL_RECORDING"]])
def test_emptied_environment_is_never_clean(grapnel, program, emptier):
    _, child = grapnel.watch(*emptier, program, "leak", "1").processes
    assert (child["observed"], child["executable"], child["end"]) == (False, str(program), {"exit_code": 0})
    text = grapnel.text(*emptier, program, "leak", "1", options=["--check"], status=125)
    assert "no leaked threads" not in text and f"not observed: {program}" in text and "emptied environment" in text


@pytest.mark.parametrize("compiler, flags, reason", [("musl-gcc", (), "musl"), ("gcc", FOR_32_BITS, "32 bits")])
def test_foreign_child_runs_undisturbed_and_is_listed(grapnel, compiled, compiler, flags, reason):
    child = compiled("hello.c", *flags, compiler=compiler)
    run = grapnel.watch("sh", "-c", f"{child} 2>&1; true")
    assert run.stdout == "hello\n" and reason in run.processes[1]["unobserved_because"]


def test_musl_program_behind_a_static_one_still_runs(grapnel, compiled):
    static, musl = compiled("processes.c", "-static"), compiled("hello.c", compiler="musl-gcc")
    assert grapnel.watch("env", static, "start", "execv", musl).stdout == "hello\n"


def test_dynamic_program_behind_a_static_one_is_seen(grapnel, compiled, program):
    _, static, dynamic = grapnel.watch(
        "env", compiled("processes.c", "-static"), "start", "execv", program, "leak", "2"
    ).processes
    assert (static["observed"], static["end"], dynamic["unjoined"]) == (False, {"exec": str(program)}, 2)


def test_entrypoint_that_drops_privileges(grapnel, program):
    need_root()
    run = grapnel.watch(*DROP, "sh", "-c", f"id -u; {program} leak 2")
    assert (run.stdout, run.stderr, [p["unjoined"] for p in run.processes]) == ("65534\n", "", [0, 2])


@pytest.mark.parametrize("name", ["private", "with space:and colon"])
def test_prefix_that_ld_preload_or_the_new_user_cannot_use(prefix, program, tmp_path, name):
    need_root()
    moved = shutil.copytree(prefix, tmp_path / name, symlinks=True)
    run = Grapnel(moved / "bin/grapnel", tmp_path).watch(*DROP, "sh", "-c", f"echo $LD_PRELOAD; {program} leak 2")
    assert (run.stderr, run.processes[1]["unjoined"]) == ("", 2)
    assert not os.path.exists(os.path.dirname(run.stdout.strip()))


def test_as_an_ordinary_user(grapnel, program):
    need_root()
    assert "2 threads never joined" in grapnel.text(program, "leak", "2", launcher=DROP, cwd="/")


@pytest.mark.parametrize("proc", [["--mount-proc"], []], ids=["own-proc", "outer-proc"])
def test_as_a_containers_first_process(grapnel, program, proc):
    need_namespaces()
    script = f"({program} leak 1 &) | cat; {program} leak 2 wait; true"
    started = grapnel.start_until_ready("sh", "-c", script, launcher=["unshare", "--pid", "--fork", *proc])
    first = grapnel.program_pid(started)
    await_state(lambda: len(open(f"/proc/{first}/task/{first}/children").read().split()) == 2)  # the orphan is reaped
    os.kill(first, signal.SIGTERM)
    started.wait()
    run = grapnel.finish(started)
    assert (run.status, [p["unjoined"] for p in run.processes]) == (143, [0, 1, 2])
    assert [process["name"] for process in run.report["alive"]] == ["processes"]


@pytest.mark.parametrize("namespaces", [["--net"], ["--pid", "--fork", "--mount-proc"], ["--user"]], ids="".join)
def test_child_in_other_namespaces(grapnel, program, namespaces):
    need_namespaces(*namespaces)
    _, child = grapnel.watch("unshare", *namespaces, program, "leak", "2").processes
    assert counts(child) == (2, 0, 2)


def test_chroot_without_the_agent_is_quiet_and_listed(grapnel, compiled, tmp_path):
    need_root()
    for path in [LOADER, f"lib/{CPU}-linux-gnu/libc.so.6"]:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(f"/{path}", tmp_path / path)
    shutil.copy(compiled("hello.c"), tmp_path)
    run = grapnel.watch("sh", "-c", f"/usr/sbin/chroot {tmp_path} /hello 2>&1")
    assert run.stdout == "hello\n" and "chroot" in run.processes[1]["unobserved_because"]


def test_containers_with_the_same_pids_stay_apart(grapnel):
    need_namespaces()
    loops = "for p in true echo sync; do (for i in $(seq 40); do unshare -pf /bin/$p --version; done) & done; wait"
    assert len(grapnel.watch("sh", "-c", loops, options=["--check"]).processes) == 1


def test_child_killed_while_it_loads_does_not_blind_a_gate(grapnel):
    script = (
        "import subprocess\nfor _ in range(20): child = subprocess.Popen(['sleep', '60']); child.kill(); child.wait()"
    )
    assert len(grapnel.watch("/usr/bin/python3", "-c", script, options=["--check"]).processes) == 1


def test_ldd_runs_nothing_that_could_be_missed(grapnel, program):
    listing = grapnel.watch("ldd", program, options=["--check"]).stdout
    assert "libc.so.6" in listing and "grapnel-agent" not in listing


def test_clean_children_are_counted_in_text(grapnel, compiled):
    leaks = compiled("leaks.c")
    assert "of 18 created in 2 processes" in grapnel.text("sh", "-c", f"{leaks} posix_releases; {leaks} posix_releases")
