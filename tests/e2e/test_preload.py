"""`grapnel why` and `grapnel preload`. Each verdict is held to what the program really called."""

import json
import os
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import harness
import pytest
from harness import (
    FOR_32_BITS,
    LIBRARY,
    PROGRAMS,
    TIMEOUT,
    marked_line,
    need,
    need_cpu,
    need_real_kernel,
    need_root,
    output_of,
    require,
)

ORIGINAL, OVERRIDDEN = 2, 1002
SYMBOLIC = "-Wl,-Bsymbolic"
VERSIONED = "-Wl,--default-symver"
BOTH = ("-DCALLS=value", "-DCALLS_LIBRARY")


def attributes(*names):
    return f"-DVALUE_IS=__attribute__(({','.join(names)}))"


PROTECTED = attributes("noinline", 'visibility("protected")')
HIDDEN = attributes("noinline", 'visibility("hidden")')


@dataclass
class Case:
    cause: str | None
    plain: dict  # what each caller gets under LD_PRELOAD
    can_be_forced: bool = True
    module: str = "liboverridden.so"
    definer: tuple = ()
    override: tuple = ()
    app: tuple = BOTH
    plugin: tuple | None = None
    steps: tuple = ("app", "library")
    compiler: str = "gcc"


PARTIAL = {"app": OVERRIDDEN, "library": ORIGINAL}
NONE = {"app": ORIGINAL, "library": ORIGINAL}
ONLY_LIBRARY = {"app": ("-DCALLS_LIBRARY",), "steps": ("library",)}
IN_PLUGIN = {"module": "plugin.so", "app": (), "plain": {"plugin": ORIGINAL}}
CASES = {
    "works": Case(None, {"app": OVERRIDDEN, "library": OVERRIDDEN}),
    "works-without-plt": Case(
        None, {"app": OVERRIDDEN, "library": OVERRIDDEN}, definer=("-fno-plt",), app=(*BOTH, "-no-pie", "-fno-pic")
    ),
    "works-by-dlsym": Case(
        None, {"app": OVERRIDDEN, "library": OVERRIDDEN}, app=("-DCALLS_LIBRARY",), steps=("default", "library")
    ),
    **{
        f"{flag}-{linker}": Case("bound-locally", PARTIAL, definer=(f"-Wl,-{flag}", f"-fuse-ld={linker}"))
        for flag in ("Bsymbolic", "Bsymbolic-functions")
        for linker in ("bfd", "lld", "mold")
    },
    "dynamic-list": Case("bound-locally", PARTIAL, definer=("-Wl,--dynamic-list-data",)),
    "alias": Case("bound-locally", PARTIAL, definer=("-DBY_ALIAS",)),
    "no-interposition": Case("bound-locally", PARTIAL, definer=("-fno-semantic-interposition",)),
    "short-tail-call": Case("bound-locally", PARTIAL, definer=("-DBY_ALIAS", "-DBY_TAIL_CALL")),
    "table": Case("bound-locally", PARTIAL, definer=("-DBY_TABLE", SYMBOLIC)),
    "packed-table": Case("bound-locally", PARTIAL, definer=("-DBY_TABLE", SYMBOLIC, "-Wl,-z,pack-relative-relocs")),
    "stripped": Case("bound-locally", PARTIAL, definer=(SYMBOLIC, "-s")),
    "unoptimised-clang": Case("bound-locally", PARTIAL, definer=(SYMBOLIC, "-O0"), compiler="clang"),
    "ifunc": Case("bound-locally", PARTIAL, definer=("-DAS_IFUNC", SYMBOLIC)),
    "unpatchable": Case("bound-locally", PARTIAL, False, definer=("-DUNPATCHABLE", SYMBOLIC)),
    "next-by-handle": Case("bound-locally", PARTIAL, definer=(SYMBOLIC,), override=("-DBY_HANDLE",)),
    "next-by-alias": Case(
        "bound-locally", PARTIAL, definer=(SYMBOLIC, "-DWITH_SECOND_NAME"), override=("-DBY_SECOND_NAME",)
    ),
    "protected": Case("protected", PARTIAL, definer=(PROTECTED,)),
    "protected-lld": Case("protected", PARTIAL, definer=(PROTECTED, "-fuse-ld=lld"), compiler="clang"),
    "hidden": Case("not-exported", {"library": ORIGINAL}, definer=(HIDDEN,), **ONLY_LIBRARY),
    "static": Case(
        "not-exported", {"library": ORIGINAL}, definer=("-DVALUE_IS=static __attribute__((noipa))",), **ONLY_LIBRARY
    ),
    "inlined": Case("inlined", PARTIAL, False, definer=("-DVALUE_IS=", "-fno-semantic-interposition")),
    "inlined-clang": Case("inlined", PARTIAL, False, definer=("-DVALUE_IS=",), compiler="clang"),
    "inlined-static": Case("inlined", {"library": ORIGINAL}, False, definer=("-DVALUE_IS=static",), **ONLY_LIBRARY),
    "second-name": Case(
        "renamed",
        {"app": ORIGINAL, "library": OVERRIDDEN},
        module="app",
        definer=("-DWITH_SECOND_NAME",),
        app=("-DCALLS=second_name", "-DCALLS_LIBRARY"),
    ),
    "shadowed": Case("shadowed", NONE, module="app", app=(*BOTH, "-DOWN_VALUE")),
    "override-hidden": Case("override-hidden", NONE, False, "liboverride.so", override=("-fvisibility=hidden",)),
    "override-static": Case(
        "override-hidden", NONE, False, "liboverride.so", override=("-DOVERRIDE_IS=static __attribute__((used))",)
    ),
    "override-mangled": Case("override-mangled", NONE, False, "liboverride.so", override=("as C++",)),
    "version": Case("version-mismatch", NONE, False, "app", definer=(VERSIONED,), override=(VERSIONED,)),
    "later": Case("bound-locally", plugin=(SYMBOLIC,), steps=("dlopen", "./plugin.so") * 3, **IN_PLUGIN),
    "constructor": Case(
        "protected", plugin=(PROTECTED, "-DWITH_CONSTRUCTOR"), steps=("dlopen", "./plugin.so"), **IN_PLUGIN
    ),
    "in-forked-child": Case("bound-locally", plugin=(SYMBOLIC,), steps=("fork", "dlopen", "./plugin.so"), **IN_PLUGIN),
    "deepbind": Case("deepbind", plugin=(), steps=("deepbind", "./plugin.so"), **IN_PLUGIN),
    "deepbind-to-dependency": Case(
        "deepbind", plugin=("-DDEFINED_ELSEWHERE", "with definer"), steps=("deepbind", "./plugin.so"), **IN_PLUGIN
    ),
    "deepbind-finds-nothing": Case(
        None,
        {"plugin": OVERRIDDEN, "library": OVERRIDDEN},
        app=("-DCALLS_LIBRARY",),
        plugin=("-DDEFINED_ELSEWHERE",),
        steps=("deepbind", "./plugin.so", "library"),
    ),
    "dlmopen": Case("other-namespace", can_be_forced=False, plugin=(), steps=("dlmopen", "./plugin.so"), **IN_PLUGIN),
    "handle": Case(
        "dlsym-handle",
        {"app": ORIGINAL, "library": OVERRIDDEN},
        module="app",
        app=("-DCALLS_LIBRARY",),
        steps=("handle", "liboverridden.so", "library"),
    ),
}
MODULE_OF = {"app": "app", "library": "liboverridden.so", "plugin": "plugin.so"}


class Run(harness.Run):
    @property
    def got(self):
        pairs = {tuple(line.split()) for line in self.stdout.splitlines()}
        assert len(pairs) == len(dict(pairs))
        return {caller: int(number) for caller, number in pairs}

    def symbol(self, name="value"):
        (found,) = (symbol for symbol in self.report["symbols"] if symbol["name"] == name)
        return found


def problems(owner):
    assert all(problem["detail"] and problem["fix"] for problem in owner["problems"])
    return {(problem["cause"], problem["module"] and Path(problem["module"]).name) for problem in owner["problems"]}


def reached(symbol):
    return {Path(path).name for path in symbol["reached_from"]}


@pytest.fixture
def run(prefix, tmp_path):
    def run_grapnel(subcommand, library, *command, options=("-o", "report.json"), env=None, **more):
        (tmp_path / "report.json").unlink(missing_ok=True)
        done = subprocess.run(
            [prefix / "bin/grapnel", subcommand, *options, library, "--", *command],
            **{"cwd": tmp_path, "text": True, "capture_output": True, "timeout": TIMEOUT, "input": "", **more},
            env={**os.environ, **(env or {})},
        )
        report = json.loads((tmp_path / "report.json").read_text()) if (tmp_path / "report.json").exists() else None
        return Run(done.returncode, done.stdout, done.stderr, report)

    return run_grapnel


@pytest.fixture
def build(compiled, tmp_path):
    def build_case(case):
        def place(name, source, *flags, compiler="gcc"):
            shutil.copy(compiled(source, *flags, compiler=compiler), tmp_path / name)

        soname = "-Wl,-soname,liboverridden.so"
        definer = compiled("overridden.c", *LIBRARY, soname, *case.definer, compiler=case.compiler)
        linked = ("-Wl,--no-as-needed", definer, "-Wl,-rpath,$ORIGIN")
        shutil.copy(definer, tmp_path / "liboverridden.so")
        is_cxx = case.override == ("as C++",)
        place(
            "liboverride.so",
            "override.c",
            *LIBRARY,
            *(() if is_cxx else case.override),
            compiler="g++" if is_cxx else "gcc",
        )
        place("app", "override_user.c", *case.app, *(linked if case.app else ()))
        if case.plugin is not None:
            flags = [part for flag in case.plugin for part in (linked if flag == "with definer" else [flag])]
            place("plugin.so", "overridden.c", *LIBRARY, *flags)
        return ["./app", *case.steps]

    return build_case


CHECKED = ("--check", "-o", "report.json")


@pytest.mark.parametrize("name", CASES)
def test_why_names_the_cause_and_changes_nothing(run, build, tmp_path, name):
    case = CASES[name]
    command = build(case)
    why = run("why", "./liboverride.so", *command, options=CHECKED)
    assert why.stdout == output_of(*command, cwd=tmp_path, env={"LD_PRELOAD": "./liboverride.so"})
    got = {caller: OVERRIDDEN if number > ORIGINAL else number for caller, number in why.got.items()}
    assert got == case.plain

    reaching = {MODULE_OF[caller] for caller, number in got.items() if number == OVERRIDDEN}
    symbol = why.symbol()
    modules = {case.module, "liboverridden.so"} if name in ("deepbind-to-dependency", "version") else {case.module}
    assert problems(symbol) == {(case.cause, module) for module in modules if case.cause}
    assert reached(symbol) == reaching
    assert symbol["effect"] == ("full" if not case.cause else "partial" if reaching else "none")
    assert (why.status, why.report["loaded"], why.report["problems"]) == (66 if case.cause else 0, True, [])
    if case.cause and name != "unpatchable":
        assert ("grapnel preload" in symbol["problems"][0]["fix"]) == case.can_be_forced


@pytest.mark.parametrize("name", CASES)
def test_preload_forces_it_or_says_so(run, build, name):
    case = CASES[name]
    forced = run("preload", "./liboverride.so", *build(case), options=())
    assert forced.status == 0
    if case.can_be_forced:
        assert (forced.got, forced.stderr) == (dict.fromkeys(case.plain, OVERRIDDEN), "")
    else:
        assert forced.got == case.plain
        assert f"{case.module}: {case.cause}\n" in forced.stderr and "\nvalue: " in forced.stderr


def test_text_names_the_line_that_misses(run, build):
    text = run("why", "./liboverride.so", *build(CASES["Bsymbolic-bfd"]), options=()).stderr
    assert text.startswith("./liboverride.so was loaded: 1 override with partial effect\n")
    line = marked_line("overridden.c", "library's call")
    assert f"through_library (overridden.c:{line}) directly calls its own value" in text and "-Bsymbolic" in text
    text = run("why", "./liboverride.so", *build(CASES["handle"]), options=()).stderr
    assert f"main (override_user.c:{marked_line('override_user.c', 'handle')})" in text, text


def test_example_is_as_the_manual_shows(run, tmp_path):
    project = PROGRAMS.parent.parent
    shutil.copytree(project / "examples/preload", tmp_path, dirs_exist_ok=True)
    output_of("make", cwd=tmp_path)
    for subcommand in "why", "preload":
        done = run(subcommand, "./libhijack.so", "./app", options=())
        assert (
            f"{subcommand} ./libhijack.so -- ./app\n{done.stdout}{done.stderr}"
            in (project / "docs/preload.md").read_text()
        )


def test_missing_debug_information_is_said(run, build):
    why = run("why", "./liboverride.so", *build(CASES["stripped"]))
    assert [Path(path).name for path in why.report["without_debug_info"]] == ["liboverridden.so"]


def test_unused_override_passes_the_check(run, build):
    build(CASES["works"])
    why = run("why", "./liboverride.so", "true", options=CHECKED)
    assert (why.status, why.symbol()["effect"], problems(why.symbol())) == (0, "none", {("unused", None)})


def test_function_that_only_shares_a_helpers_name_is_left_alone(run, build):
    command = build(Case(None, {}, override=("-DWITH_HELPER",), app=(*BOTH, "-DWITH_HELPER")))
    assert run("why", "./liboverride.so", *command, options=CHECKED).status == 0
    assert run("preload", "./liboverride.so", *command).got["helper"] == 1


def test_except_leaves_a_module_unforced(run, build):
    forced = run("preload", "./liboverride.so", *build(CASES["protected"]), options=("--except", "liboverridden"))
    assert forced.got == PARTIAL and "--except" in forced.stderr


@pytest.mark.parametrize("subcommand, library", [("why", ORIGINAL), ("preload", OVERRIDDEN + 1000)])
def test_library_goes_before_an_existing_preload(run, build, compiled, tmp_path, subcommand, library):
    command = build(CASES["protected"])
    other = compiled("override.c", *LIBRARY, "-DOTHER")
    done = run(subcommand, "./liboverride.so", *command, env={"LD_PRELOAD": str(other)})
    assert done.got == {"app": OVERRIDDEN + 1000, "library": library}
    listed = run(subcommand, tmp_path / "liboverride.so", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": str(other)})
    assert listed.stdout.split(":")[:2] == [str(tmp_path / "liboverride.so"), str(other)]


def test_child_processes(run, build):
    command = ("sh", "-c", " ".join(build(CASES["protected"])) + "; exit 3")
    why = run("why", "./liboverride.so", *command)
    assert (why.status, why.got, problems(why.symbol())) == (3, PARTIAL, {("protected", "liboverridden.so")})
    forced = run("preload", "./liboverride.so", *command)
    assert (forced.status, forced.got["library"], forced.symbol()["effect"]) == (3, OVERRIDDEN, "full")


@pytest.mark.parametrize(
    "launcher, cause",
    [
        (("env", "-i"), "environment-cleared"),
        (("env", "-u", "LD_PRELOAD"), "environment-cleared"),
        (("env", "-C", "/"), "not-found"),
    ],
)
def test_child_that_loses_the_library(run, build, tmp_path, launcher, cause):
    build(CASES["protected"])
    command = (*launcher, tmp_path / "app", "app", "library")
    why = run("why", "./liboverride.so", *command, options=CHECKED)
    assert (why.status, why.got, problems(why.report)) == (66, NONE, {(cause, "app")})
    forced = run("preload", "./liboverride.so", *command, options=CHECKED)
    assert (forced.status, forced.got) == (0, {"app": OVERRIDDEN, "library": OVERRIDDEN})


def test_child_that_cannot_be_observed_fails_the_check(run, build):
    why = run("why", "./liboverride.so", "env", "-u", "GRAPNEL_RECORDING", *build(CASES["works"]), options=CHECKED)
    assert why.status == 125 and "not observed: ./app" in why.stderr


def assert_not_loaded(why, cause, module):
    assert (why.status, why.report["loaded"], problems(why.report)) == (66, False, {(cause, module)})


def test_static_executable(run, build, compiled):
    build(CASES["works"])
    program = compiled("libc_user.c", "-static")
    why = run("why", "./liboverride.so", program, options=CHECKED)
    assert why.stdout == "hello\n"
    assert_not_loaded(why, "static-executable", "libc_user")
    assert problems(run("why", "./liboverride.so", "sh", "-c", f"{program}; :").report) == {
        ("static-executable", "libc_user")
    }
    refused = run("preload", "./liboverride.so", program)
    assert (refused.status, refused.stdout) == (125, "") and "statically linked" in refused.stderr


def test_wrong_architecture(run, build, compiled):
    need_cpu("x86_64")
    command = build(CASES["works"])
    foreign = compiled("override.c", *LIBRARY, compiler="aarch64-linux-gnu-gcc")
    for library in foreign, compiled("overridden.c", *LIBRARY, "-m32", "-nostdlib"):
        why = run("why", library, *command, options=CHECKED)
        assert why.got == NONE
        assert_not_loaded(why, "wrong-architecture", library.name)
    assert_not_loaded(
        run("why", "./liboverride.so", compiled("hello.c", *FOR_32_BITS), options=CHECKED),
        "wrong-architecture",
        "hello",
    )


@pytest.mark.parametrize(
    "name, fix", [("./nothing.so", "path"), ("liboverride.so", "./liboverride.so"), ("./a b/c.so", "preload")]
)
def test_not_found(run, build, tmp_path, name, fix):
    command = build(CASES["works"])
    (tmp_path / "a b").mkdir()
    shutil.copy(tmp_path / "liboverride.so", tmp_path / "a b/c.so")
    (tmp_path / "elsewhere").mkdir()
    for file in "app", "liboverridden.so":
        shutil.move(tmp_path / file, tmp_path / "elsewhere")
    command[0] = "elsewhere/app"
    why = run("why", name, *command, options=CHECKED)
    assert why.got == NONE and fix in why.report["problems"][0]["fix"]
    assert_not_loaded(why, "not-found", Path(name).name)
    forced = run("preload", name, *command)
    assert (forced.status, forced.got.get("app")) == ((125, None) if "nothing" in name else (0, OVERRIDDEN))


@pytest.mark.parametrize("lack", ["libgone.so", "missing", "missing at its first call"])
def test_missing_dependency(run, build, compiled, lack):
    gone = compiled("overridden.c", *LIBRARY, "-Wl,-soname,libgone.so")
    flags = {"libgone.so": ("-Wl,--no-as-needed", gone), "missing": ("-DNEEDS_MISSING", "-Wl,-z,now")}
    command = build(Case(None, {}, override=flags.get(lack, ("-DNEEDS_MISSING", "-Wl,-z,lazy"))))
    why = run("why", "./liboverride.so", *command)
    assert (why.status, why.stdout, problems(why.report)) == (127, "", {("missing-dependency", "liboverride.so")})
    assert lack.split()[0] in why.report["problems"][0]["detail"]
    assert run("why", "./liboverride.so", *command, options=CHECKED).status == 66


def test_secure_execution(run, compiled, scratch):
    need_real_kernel()
    need_root()
    program = Path(shutil.copy(compiled("libc_user.c"), scratch / "setuid_user"))
    shutil.chown(program, "nobody")
    program.chmod(0o4755)
    why = run("why", compiled("libc_override.c", *LIBRARY, "-DOVERRIDES_OPEN"), program, "open", options=CHECKED)
    assert "open /dev/null" not in why.stderr
    assert_not_loaded(why, "secure-execution", "setuid_user")


@pytest.mark.parametrize("subcommand", ["why", "preload"])
@pytest.mark.parametrize("kind", ["text", "empty", "directory", "object", "program", "cut short"])
def test_what_is_no_shared_library_is_refused(run, compiled, tmp_path, subcommand, kind):
    path = tmp_path / "lib.so"
    contents = {
        "text": lambda: b"INPUT(-lc)\n",
        "empty": lambda: b"",
        "object": lambda: compiled("override.c", "-c").read_bytes(),
        "program": lambda: compiled("hello.c").read_bytes(),
        "cut short": lambda: compiled("override.c", *LIBRARY).read_bytes()[:3000],
    }
    path.mkdir() if kind == "directory" else path.write_bytes(contents[kind]())
    done = run(subcommand, path, "echo", "ran")
    assert (done.status, done.stdout) == (125, "") and f"{path} is not a shared library" in done.stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "no library"),
        (["--", "true"], "no library"),
        (["./a.so"], "no program"),
        (["--except", "x", "./a.so", "true"], "unknown option"),
    ],
)
def test_bad_usage(prefix, arguments, words):
    done = subprocess.run([prefix / "bin/grapnel", "why", *arguments], text=True, capture_output=True)
    assert done.returncode == 125 and words in done.stderr


@pytest.mark.parametrize(
    "function, way, flags, problem",
    [
        ("open", "open", (), None),
        ("open", "open", ("-D_FILE_OFFSET_BITS=64",), ("renamed", "libc_user")),
        ("read", "read", ("-D_FORTIFY_SOURCE=2",), ("renamed", "libc_user")),
        ("open", "fopen", (), ("bound-locally", "libc.so.6")),
        ("write", "puts", (), ("bound-locally", "libc.so.6")),
    ],
)
def test_overrides_of_libc(run, compiled, function, way, flags, problem):
    command = (
        compiled("libc_override.c", *LIBRARY, f"-DOVERRIDES_{function.upper()}"),
        compiled("libc_user.c", *flags),
        way,
    )
    why = run("why", *command)
    assert (why.status, problems(why.symbol(function))) == (0, {problem} if problem else set())
    assert why.stderr.count(function) == (problem is None)
    if way == "fopen":
        assert f"libc_user.c:{marked_line('libc_user.c', 'fopen')}" in why.symbol("open")["problems"][0]["detail"]
    forced = run("preload", *command)
    assert (forced.status, forced.stdout, forced.stderr.count(function)) == (0, why.stdout, 1)
    assert forced.symbol(function)["problems"] == []


@pytest.mark.parametrize("subcommand", ["why", "preload"])
def test_what_libc_does_for_the_library_is_not_overridden_again(run, compiled, subcommand):
    done = run(
        subcommand,
        compiled("libc_override.c", *LIBRARY, "-DOVERRIDES_STAT"),
        compiled("libc_user.c"),
        "stat",
        options=CHECKED,
    )
    assert done.status == 0, done.stderr


def test_what_malloc_calls_is_not_forced(run, compiled):
    forced = run("preload", compiled("libc_override.c", *LIBRARY, "-DOVERRIDES_SBRK"), compiled("libc_user.c"), "puts")
    assert (forced.status, forced.stdout) == (0, "hello\n")
    assert "malloc" in forced.symbol("sbrk")["problems"][0]["detail"]


def test_program_runs_on_when_grapnel_is_killed(prefix, build, tmp_path):
    need_real_kernel()
    build(CASES["later"])
    command = [prefix / "bin/grapnel", "preload", "./liboverride.so", "--", "./app", "wait", "dlopen", "./plugin.so"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGKILL)
        process.wait()
        assert process.communicate("\n", timeout=10)[0] == f"plugin {ORIGINAL}\n"


def debian_library(name):
    found = [path for path in Path("/usr/lib").glob(f"*-linux-gnu/**/{name}")]
    require(found, name)
    return found[0]


@pytest.mark.parametrize("subcommand", ["why", "preload"])
def test_libfaketime(run, subcommand):
    library, env = debian_library("libfaketime.so.1"), {"FAKETIME": "+3650d", "DONT_FAKE_MONOTONIC": "1"}
    script = "import ctypes, time; t = (ctypes.c_long * 2)(); ctypes.CDLL(None).timespec_get(t, 1); print(int(time.time()), t[0])"
    done = run(subcommand, library, "sh", "-c", f"date +%s; /usr/bin/python3 -c '{script}'", env=env)
    now = int(output_of("date", "+%s"))
    assert [round((int(faked) - now) / 86400) for faked in done.stdout.split()] == [3650] * 3
    assert {"date", Path("/usr/bin/python3").resolve().name} <= reached(done.symbol("clock_gettime"))
    assert done.report["loaded"] and done.report["problems"] == done.report["unobserved"] == []


@pytest.mark.parametrize("subcommand", ["why", "preload"])
def test_libeatmydata(run, tmp_path, subcommand):
    need_cpu("x86_64")
    need("strace")
    script = "import sqlite3; d = sqlite3.connect('db'); d.execute('create table if not exists t(a)'); d.execute('insert into t values (1)'); d.commit()"
    command = "strace", "-o", "calls", "-e", "trace=fsync,fdatasync", "/usr/bin/python3", "-c", script
    output_of(*command, cwd=tmp_path)
    assert "sync(" in (tmp_path / "calls").read_text()
    done = run(subcommand, debian_library("libeatmydata.so").name, *command)
    assert done.status == 0 and "sync(" not in (tmp_path / "calls").read_text()
    assert done.symbol("fdatasync")["effect"] == "full"
    assert any(name.startswith("libsqlite3") for name in reached(done.symbol("fdatasync")))


@pytest.mark.parametrize("subcommand", ["why", "preload"])
@pytest.mark.parametrize(
    "command",
    [
        ("perl", "-e", 'my %h = map { $_ => "x" x $_ } 1..999; print scalar keys %h'),
        (
            "/usr/bin/python3",
            "-c",
            "import concurrent.futures as f; print(sum(f.ThreadPoolExecutor().map(lambda n: len(b'x' * n), range(999))))",
        ),
        ("clang", "-xc", "-S", "-o", "-", "/dev/null"),
    ],
    ids=lambda command: Path(command[0]).name,
)
def test_jemalloc(run, subcommand, command):
    if command[0] == "clang":
        need_cpu("x86_64")
    need(command[0])
    done = run(
        subcommand,
        debian_library("libjemalloc.so.2"),
        *command,
        options=CHECKED,
        env={"MALLOC_CONF": "stats_print:true"},
    )
    assert (done.status, done.stdout) == (0, output_of(*command)), done.stderr[-2000:]
    assert "jemalloc statistics" in done.stderr and done.symbol("malloc")["effect"] == "full"
    assert {"libc.so.6"} < reached(done.symbol("malloc"))
