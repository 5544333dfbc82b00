"""On programs that we did not write, the threads reported are exactly those in /proc/PID/task."""

import os
import random
import signal
import socket
import sys
from pathlib import Path

import pytest
from harness import PROGRAMS, await_state, need, need_cpu, need_real_kernel, output_of, state_of, threads

sys.path.append(str(PROGRAMS.parent.parent / "bench"))
import bench_unwind

PYTHON = """
import concurrent.futures, sys, threading
for _ in range(3):
    threading.Thread(target=threading.Event().wait).start()
pool = concurrent.futures.ThreadPoolExecutor(2)
barrier = threading.Barrier(2)
list(pool.map(lambda _: barrier.wait(), range(2)))
print("ready", flush=True)
sys.stdin.read()
"""
NODE = "require('fs').readFile('/dev/null', () => console.log('ready')); process.stdin.resume()"


def tasks_of(pid):
    return {int(task.name): (task / "comm").read_text()[:-1] for task in Path(f"/proc/{pid}/task").iterdir()}


def check_against_proc(grapnel, started, least, has_kernels_names=True):
    """Freezes the program so that the two views are of one moment, and kills it there."""
    pid = grapnel.program_pid(started)
    await_state(lambda: len(tasks_of(pid)) > least and all(state_of(tid) == "S" for tid in tasks_of(pid)))
    os.kill(pid, signal.SIGSTOP)
    await_state(lambda: all(state_of(tid) == "T" for tid in tasks_of(pid)))
    truth = tasks_of(pid)
    del truth[pid]
    os.kill(pid, signal.SIGKILL)
    process = grapnel.finish(started).processes[-1]
    names = {t["tid"]: t["name"][:15] for t in threads(process) if t["state"] == "running"}
    assert names == truth if has_kernels_names else names.keys() == truth.keys()
    assert (process["running"], process["unjoined"], process["dropped"]) == (len(truth), 0, 0)
    return process


def ask(path, request):
    def connect():
        client = socket.socket(socket.AF_UNIX)
        return client if client.connect_ex(str(path)) == 0 else client.close()

    with await_state(connect) as client:
        client.sendall(request)
        return client.recv(100)


def test_redis(grapnel, tmp_path):
    need_real_kernel()
    need("redis-server")
    started = grapnel.start("redis-server", "--port", "0", "--unixsocket", "socket", "--save", "")
    assert ask(tmp_path / "socket", b"PING\r\n") == b"+PONG\r\n"
    process = check_against_proc(grapnel, started, 4)
    assert [t["name"] for site in process["sites"] if site["runtime"] for t in site["threads"]][0] == "jemalloc_bg_thd"


def test_memcached(grapnel, tmp_path):
    need_real_kernel()
    need("memcached")
    started = grapnel.start("memcached", "-t", "4", "-s", "socket", "-u", "root")
    assert ask(tmp_path / "socket", b"version\r\n").startswith(b"VERSION")
    check_against_proc(grapnel, started, 9)


def test_xz(grapnel):
    need_real_kernel()
    need("xz")
    started = grapnel.start("xz", "-T4", "--block-size=1MiB", text=False, stdout=open(os.devnull, "w"))
    started.stdin.write(random.Random(1).randbytes(6 << 20))
    started.stdin.flush()
    check_against_proc(grapnel, started, 4)


def test_python(grapnel):
    need_real_kernel()
    started = grapnel.start_until_ready("/usr/bin/python3", "-c", PYTHON)
    assert check_against_proc(grapnel, started, 5, has_kernels_names=False)["running"] == 5


def test_node(grapnel):
    need_cpu("x86_64")
    need("node")
    check_against_proc(grapnel, grapnel.start_until_ready("node", "-e", NODE), 4)


def test_java(grapnel):
    need_cpu("x86_64")
    need("java")
    process = check_against_proc(grapnel, grapnel.start_until_ready("java", PROGRAMS / "Sleeper.java"), 10)
    assert [t["name"] for site in process["sites"] if not site["runtime"] for t in site["threads"]] == ["sleeper"]


def test_xz_output_is_unchanged(grapnel, tmp_path):
    need("xz")
    (tmp_path / "input").write_bytes(random.Random(2).randbytes(1 << 20) * 3)
    pipeline = "xz -T4 --block-size=256KiB -1 < input | sha256sum"
    assert grapnel.watch("sh", "-c", pipeline).stdout == output_of("sh", "-c", pipeline, cwd=tmp_path)


@pytest.mark.parametrize("name", bench_unwind.PROGRAMS)
def test_backtrace_agrees_with_glibc_at_every_malloc(build_directory, name):
    need_cpu("x86_64")
    need(bench_unwind.PROGRAMS[name][0])
    calls, _, _, differences = bench_unwind.capture(build_directory, bench_unwind.PROGRAMS[name], "compare")
    assert calls > 10000 and differences == 0
