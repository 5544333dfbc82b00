"""What `grapnel trace` records. Counts and paths are those that traced.c is written to make."""

import os
import re
import resource
import shutil
import signal

import pytest
from harness import BRANCH_PROTECTION, CPU, LIBRARY, TIMEOUT, await_state, need, need_cpu, need_real_kernel, output_of
from tracing import Tracer, choosing

BUILDS = [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2")]


@pytest.fixture
def tracer(prefix, tmp_path):
    return Tracer(prefix, tmp_path)


@pytest.fixture(params=BUILDS, ids="".join)
def each_build(request, compiled):
    return compiled("traced.c", request.param[1], compiler=request.param[0])


@pytest.fixture
def program(compiled):
    return compiled("traced.c")


def fib_calls(n):
    a, b = 1, 1
    for _ in range(n):
        a, b = b, a + b
    return 2 * a - 1


def test_recursion_counts_once(tracer, each_build):
    done = tracer.trace(each_build, "recursion", 20)
    assert done.stdout == "6765\n" and re.search(r"21,891 .* traced!fib\n", done.stderr)
    functions = tracer.functions()
    fib, caller = functions["fib"], functions["recursion"]
    assert (fib["calls"], fib["module"]) == (fib_calls(20), str(each_build))
    assert fib["total_ns"] == fib["max_ns"] <= caller["total_ns"] and abs(fib["self_ns"] - fib["total_ns"]) <= 1
    assert functions["printf"]["module"].endswith("/libc.so.6")


def test_counts_agree_with_uftrace(tracer, each_build, tmp_path):
    need_real_kernel()
    need("uftrace")
    tracer.trace(each_build, "spike")
    output_of("uftrace", "record", "--no-sched", "-P", ".", "--force", each_build, "spike", cwd=tmp_path)
    listed = re.findall(r"^\s+(\d+)\s+([a-z]\w+)$", output_of("uftrace", "report", "-f", "call", cwd=tmp_path), re.M)
    theirs = {name: int(count) for count, name in listed}
    assert {"main", "request", "strcmp"} <= theirs.keys() and theirs.items() <= tracer.calls().items()


@pytest.mark.parametrize(
    "flags",
    [
        ("-fno-plt",),
        ("-Wl,-z,now,-z,relro",),
        ("-no-pie", "-fno-pie"),
        (BRANCH_PROTECTION, *["-Wl,-z,ibtplt"] * (CPU == "x86_64")),
        ("-fuse-ld=lld",),
        ("-fuse-ld=mold",),
        ("-fpatchable-function-entry=5",),
        ("-fpatchable-function-entry=7,2",),
        ("-finstrument-functions",),
        ("-pg",),
        ("-O3", "-fstack-protector-all"),
    ],
    ids=lambda flags: flags[0],
)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_way_of_building(tracer, compiled, compiler, flags):
    tracer.trace(compiled("traced.c", *flags, compiler=compiler), "spike")
    paths = tracer.paths()
    assert paths["main strcmp"] == 14
    assert {path: count for path, count in paths.items() if path.startswith("main spike")} == {
        "main spike": 1,
        "main spike request": 1000,
        "main spike request leaf": 1000,
        "main spike request slow_path": 1,
        "main spike request slow_path usleep": 1,
    }
    assert 0.2e9 <= tracer.functions()["usleep"]["total_ns"] <= tracer.json()["duration_ns"]


def test_instrumented_build_shows_inlined_functions(tracer, tmp_path):
    source = "static inline int inner(int x) { return x * 2; } int main(int n) { for (int i = 0; i < 5; i++) n = inner(n); return n != 32; }"
    output_of("gcc", "-w", "-O2", "-finstrument-functions", "-xc", "-", "-o", tmp_path / "app", input=source)
    tracer.trace("./app")
    assert tracer.paths() == {"main": 1, "main inner": 5}


def test_tail_calls(tracer, each_build):
    tracer.trace(each_build, "tail_calls", 1000, options=choosing("tail_calls", "ping", "pong", "leaf"))
    assert tracer.calls() == {"tail_calls": 1, "ping": 1001, "pong": 1000, "leaf": 1}
    assert tracer.paths()["tail_calls leaf"] == 1


def test_endless_tail_calls_take_no_stack(tracer, program):
    tracer.trace(program, "tail_calls", 5_000_000)
    assert tracer.calls()["pong"] == 5_000_000 and len(tracer.report("--format", "folded").splitlines()) < 20


def test_long_jumps(tracer, each_build):
    tracer.trace(each_build, "long_jumps", options=choosing("long_jumps", "dive", "leaf"))
    top = "long_jumps"
    assert tracer.paths() == {top: 1, f"{top} leaf": 100, **{top + " dive" * n: 100 for n in (1, 2, 3)}}
    assert tracer.report("--format", "tree").count("dive (unwound)") == 300


@pytest.mark.parametrize(
    "options", [choosing("switches", "resume", "coroutine", "yield", "leaf"), ()], ids=["few", "all"]
)
def test_coroutines(tracer, each_build, options):
    tracer.trace(each_build, "switches", options=options)
    inside = "switches resume coroutine" if options else "main switches resume swapcontext coroutine"
    paths = tracer.paths()
    assert (paths[inside], paths[f"{inside} leaf"], paths[f"{inside} yield"]) == (2, 20, 20)
    calls = tracer.calls()
    assert [calls[name] for name in ("resume", "coroutine", "yield", "leaf")] == [22, 2, 20, 20]


def test_handler_on_a_stack_above_the_calls(tracer, each_build):
    tracer.trace(each_build, "signal_stack", options=choosing("signal_stack", "interrupted", "in_handler", "leaf"))
    inside = "signal_stack interrupted"
    assert tracer.paths() == {"signal_stack": 1, inside: 5, f"{inside} in_handler": 5, f"{inside} leaf": 5}


def test_signals_at_any_instruction(tracer, program):
    need_real_kernel()  # its handlers return to no module, so they are untimed
    leaves, handled = map(int, tracer.trace(program, "signal_storm").stdout.split())
    calls = tracer.calls()
    assert (calls["leaf"], calls["handler"], calls["in_handler"]) == (leaves, handled, handled)
    for line in tracer.report("--format", "folded").splitlines():
        assert "leaf;leaf" not in line and ("in_handler" not in line or ";handler;in_handler " in line)


def test_busy_threads_lose_nothing(tracer, program):
    tracer.trace(program, "threads", 3_000_000)
    report = tracer.json()
    assert (tracer.calls()["leaf"], report["dropped"], len(report["threads"])) == (12_000_000, 0, 5)
    worker = report["threads"][-1]
    assert worker["name"] == "worker"
    assert tracer.calls("--thread", worker["tid"]) == {
        "worker": 1,
        "pthread_setname_np": 1,
        "pthread_self": 1,
        "leaf": 3_000_000,
        "quit": 1,
        "pthread_exit": 1,
    }
    assert tracer.file.stat().st_size <= 8 * report["calls"]


def test_more_threads_than_rings(tracer, program):
    need_real_kernel()
    tracer.trace(program, "churn", 3, options=choosing("worker", "leaf", "quit"))
    assert tracer.paths() == {"worker": 6000, "worker leaf": 18000, "worker quit": 6000}


def test_fork_exec_and_system(tracer, each_build):
    need_real_kernel()
    assert tracer.trace(each_build, "children", options=choosing("leaf", "fib")).stdout == "5\n5\n"
    assert tracer.calls() == {"leaf": 4, "fib": 2 * fib_calls(5)}
    assert len({thread["pid"] for thread in tracer.json()["threads"]}) == 3


def test_arguments_and_results_are_kept(tracer, each_build):
    tracer.trace(each_build, "arguments")
    assert tracer.calls()["by_value"] == 100_000


def test_program_sees_its_own_stack_and_libraries(tracer, each_build, compiled):
    env = {"LD_PRELOAD": str(compiled("override.c", *LIBRARY, "-Dvalue=interposed"))}
    plain = output_of(each_build, "own_stack", env={**os.environ, **env})
    assert plain.count("/traced+") >= 4 and plain.endswith("\n1\n")
    assert tracer.trace(each_build, "own_stack", env=env).stdout == plain
    assert tracer.functions()["dlsym"]["untimed"] == 1


@pytest.mark.parametrize(
    "compiler, flags",
    [("g++", ("-O0",)), ("g++", ()), ("clang++", ()), ("g++", ("-static-libstdc++", "-static-libgcc"))],
)
def test_exceptions_and_cancellation(tracer, compiled, compiler, flags):
    done = tracer.trace(compiled("traced.cpp", *flags, compiler=compiler), options=("-f", "shop::*", "-f", "main"))
    assert done.stdout == "151 51\n"
    guard = " shop::guard::~guard"
    assert tracer.paths() == {
        "main": 1,
        **{"main" + " shop::fail" * n + end: 50 for n in (1, 2, 3) for end in ("", guard)},
        "main shop::after(int)": 50,
        "main shop::after(double)": 1,
        "shop::sleeper": 1,
        "shop::sleeper" + guard: 1,
    }


def test_rust_panic(tracer, tmp_path):
    need_cpu("x86_64")
    need("rustc")
    source = '#[inline(never)] fn fail(n: u32) { if n > 0 { panic!() } } fn main() { print!("{}", (0..9).filter(|n| std::panic::catch_unwind(|| fail(*n)).is_err()).count()) }'
    output_of("rustc", "-O", "--crate-name", "app", "-", input=source, cwd=tmp_path)
    assert tracer.trace("./app").stdout == "8"
    assert tracer.calls()["app::fail"] == 9
    assert tracer.calls()["poll"] == 1  # by which the runtime checks the standard descriptors, through a register
    assert not [each for each in tracer.json()["skipped"] if each["module"].endswith("libc.so.6")]


def test_library_that_is_loaded_later_and_again(tracer, program, compiled):
    plugin = compiled("overridden.c", *LIBRARY, "-DWITH_CONSTRUCTOR", "-Wl,-Bsymbolic")
    tracer.trace(program, "plugin", options=("-f", "overridden!*"), env={"PLUGIN": str(plugin)})
    assert tracer.paths() == {
        "start": 3,
        "start through_library": 3,
        "start through_library value": 3,
        "through_library": 3,
        "through_library value": 3,
    }


def test_function_of_a_library_counts_once(tracer, program):
    tracer.trace(program, "spike", options=("-f", "libc!*sleep", "--calls", "*sleep"))
    assert tracer.paths() == {"usleep": 1, "usleep nanosleep": 1, "usleep nanosleep clock_nanosleep": 1}


@pytest.mark.parametrize(
    "options, expected",
    [
        (("--calls", "libc!u*"), {"usleep": 1}),
        (("-f", "s*", "-x", "slow*"), {"spike": 1}),
        (("--depth", "2", "-x", "str*"), {"main": 1, "spike": 1}),
        (("--min-time", "150ms"), dict.fromkeys(["main", "spike", "request", "slow_path", "usleep"], 1)),
    ],
)
def test_filters(tracer, program, options, expected):
    tracer.trace(program, "spike", options=options)
    assert tracer.calls() == expected


def test_what_cannot_be_patched_is_listed(tracer, tmp_path):
    need_cpu("x86_64")  # on AArch64 no function is too short
    output_of(
        "gcc",
        "-O2",
        "-xc",
        "-",
        "-o",
        tmp_path / "app",
        input="__attribute__((noipa)) void tiny(void) {} int main() { tiny(); }",
    )
    assert "not traced: app!tiny: it is too short to patch" in tracer.trace("./app").stderr
    assert [(skipped["function"], skipped["reason"]) for skipped in tracer.json()["skipped"]] == [
        ("tiny", "it is too short to patch")
    ]


@pytest.mark.parametrize(
    "options, words, status",
    [
        (("-f", "requets"), "did you mean request", 125),
        (("-f", "mian"), "did you mean main", 125),
        (("-f", "request(int)"), "did you mean request", 125),
        (("-f", "usleep"), "--calls usleep", 125),
        (("-f", "libnone!*"), "no such module", 125),
        (("-f", "leaf", "-f", "Spike"), "did you mean spike", 0),
    ],
)
def test_pattern_that_matches_nothing(tracer, program, options, words, status):
    said = tracer.trace(program, "recursion", options=options, status=status).stderr
    assert f"'{options[-1]}' matches nothing" in said and words in said


@pytest.mark.parametrize(
    "options, words",
    [
        (("-f", "re:("), "bad pattern"),
        (("--last", "lots"), "not a size"),
        (("--min-time", "5"), "not a duration"),
        (("--depth", "0"), "not a count"),
        (("-o", "no/such/file"), "cannot write"),
    ],
)
def test_bad_options_run_nothing(tracer, options, words):
    done = tracer.trace("echo", "ran", options=options, status=125)
    assert done.stdout == "" and words in done.stderr


def test_trace_is_its_owners_and_outlives_the_program(tracer, program, tmp_path):
    copy = shutil.copy(program, tmp_path / "app")
    tracer.trace(copy, "recursion", 5)
    os.remove(copy)
    assert tracer.calls()["fib"] == fib_calls(5) and tracer.file.stat().st_mode & 0o077 == 0
    tracer.trace("./app", status=127)
    assert tracer.calls()["fib"] == fib_calls(5)


def test_static_child_is_said(tracer, compiled):
    program = compiled("libc_user.c", "-static")
    assert f"not observed: {program}: it is statically linked" in tracer.trace("sh", "-c", f"{program}; :").stderr


def test_calls_that_are_open_at_a_kill_are_closed_and_marked(tracer, program):
    tracer.trace(program, "paced", 100, input="k", status=128 + signal.SIGKILL)
    unfinished = {name for name, function in tracer.functions().items() if function["unfinished"]}
    assert unfinished == {"main", "paced", "last_words", "raise"} and tracer.calls()["leaf"] == 100


def test_flight_recorder_keeps_the_newest_and_can_be_saved_meanwhile(tracer, program, tmp_path):
    with tracer.start(program, "paced", 1_000_000, options=("--last", "64K")) as process:
        assert process.stdout.readline() == "ready\n"
        pid = int(output_of("pgrep", "-P", str(process.pid), "traced"))
        await_state(lambda: open(f"/proc/{pid}/syscall").read().startswith("0 "))
        tracer.run("trace", "-p", pid, "-o", "%e.trace")
        assert tracer.functions("traced.trace")["last_words"]["unfinished"] == 1
        process.communicate("\nk", timeout=TIMEOUT)
    assert process.returncode == 128 + signal.SIGKILL and tracer.file.stat().st_size < 66 << 10
    report, paths = tracer.json(), tracer.paths()
    assert 10_000 < paths["main paced leaf"] < 64 << 10 and paths["main paced last_words raise"] == 1
    assert 2_000_000 < report["overwritten"] + report["calls"] < 2_000_100
    assert "does not run under a flight recorder" in tracer.run("trace", "-p", os.getpid(), status=1).stderr


def test_cap_is_announced_at_once_and_the_rest_is_counted(tracer, program):
    with tracer.start(program, "paced", 1_000_000, options=("--max-size", "1M", *choosing("leaf"))) as process:
        assert "reached its limit of 1 MiB" in process.stderr.readline()
        process.communicate("\n\n", timeout=TIMEOUT)
    report = tracer.json()
    assert process.returncode == 0 and tracer.file.stat().st_size < (1 << 20) + 100
    assert report["calls"] > 100_000 and report["calls"] + report["dropped"] == 2_000_000


def test_stalled_disk_does_not_stall_the_program(tracer, program, tmp_path):
    need_real_kernel()
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        os.set_blocking(pipe.fileno(), True)
        with tracer.start(program, "paced", 30_000_000, options=("-o", "pipe", *choosing("leaf"))) as process:
            assert process.stdout.readline() == "ready\n"
            process.stdin.write("\n\n"), process.stdin.flush()
            tracer.file.write_bytes(pipe.read())
    report = tracer.json()
    assert report["dropped"] > 0 and report["calls"] + report["dropped"] == 60_000_000
    assert "calls dropped" in tracer.report("--format", "tree", "--min-time", "10s")


@pytest.mark.parametrize("stop", [signal.SIGSTOP, signal.SIGKILL])
def test_program_runs_on_without_its_recorder(tracer, program, stop):
    with tracer.start(program, "paced", 1_000_000, options=choosing("leaf")) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(stop)
        process.stdin.write("\n"), process.stdin.flush()
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGCONT)
        process.communicate("\n", timeout=TIMEOUT)
    report = tracer.json()
    assert report["complete"] == (stop == signal.SIGSTOP)
    assert report["calls"] + report["dropped"] == 2_000_000 if report["complete"] else report["calls"] > 500_000


def test_full_disk_stops_the_recording_and_not_the_program(tracer, program):
    # A limit on file size would also hold for the recording, so it is set once that exists.
    with tracer.start(program, "paced", 200_000) as process:
        assert process.stdout.readline() == "ready\n"
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
        stdout, stderr = process.communicate("\n\n", timeout=TIMEOUT)
    assert (process.returncode, stdout) == (125, "ready\n") and "cannot write the trace" in stderr
    assert "truncated" in tracer.run("report").stderr and tracer.calls()["leaf"] > 50_000


@pytest.mark.parametrize(
    "options, command",
    [
        (
            ("-f", "libsqlite3!*", "--calls", "*"),
            [
                "sqlite3",
                ":memory:",
                "with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000) select sum(i), hex(max(randomblob(0) is null)), group_concat(i % 7) from n",
            ],
        ),
        (
            ("-f", "liblzma!*", "-f", "libc!*", "--calls", "*"),
            ["sh", "-c", "seq 300000 | xz -T2 --block-size=256KiB | xz -d | sha1sum"],
        ),
        (("-f", "*!*"), ["perl", "-e", 'eval { die "no\\n" }; print $@, join ",", sort map { $_ * 7 % 100 } 1..99']),
    ],
    ids=["sqlite", "xz", "perl"],
)
def test_real_programs_give_the_same_output(tracer, options, command):
    need(command[0])
    assert tracer.trace(*command, options=options).stdout == output_of(*command)
    report = tracer.json()
    assert report["calls"] > 1000 and report["dropped"] == 0


def test_python_passes_a_slice_of_its_own_tests(tracer):
    need_cpu("x86_64")
    need("python3.11d")
    tests = "test.test_bool", "test.test_generators", "test.test_struct", "test.test_threading_local", "test.test_fork1"
    done = tracer.trace("python3.11d", "-m", "unittest", *tests, options=("--last", "16M"))
    assert re.search(r"^OK", done.stderr, re.M)
    report = tracer.json()
    assert report["overwritten"] > 10_000_000 and report["dropped"] == 0 and len(report["skipped"]) < 100
