"""Import and entry hooks from the installed library, across the ways that callers are linked."""

import os
import re
import shutil

import pytest
from harness import BRANCH_PROTECTION, CPU, LIBRARY, need, need_real_kernel, output_of

CALLERS = {
    "lazy": ("-Wl,-z,lazy",),
    "full-relro": ("-Wl,-z,now,-z,relro",),
    "no-plt": ("-fno-plt",),
    "pointer": ("-DBY_POINTER",),
    "lld": ("-fuse-ld=lld", "-Wl,-z,now"),
    "mold": ("-fuse-ld=mold",),
    "sysv-hash": ("-Wl,--hash-style=sysv",),
}
PYTHON = """
import hashlib, json, math, re, sqlite3, subprocess, threading, zlib
data = json.dumps([math.sin(i) for i in range(9999)]).encode()
database = sqlite3.connect(":memory:")
database.execute("create table t(a, b)")
database.executemany("insert into t values (?, ?)", enumerate(re.findall(r"\\d+", data.decode())))
print(database.execute("select count(distinct b), max(b), avg(a) from t").fetchall())
thread = threading.Thread(target=lambda: print(hashlib.sha1(zlib.decompress(zlib.compress(data))).hexdigest()))
thread.start(), thread.join()
print(subprocess.check_output(["/bin/echo", "child"], env={}))
"""


@pytest.fixture(scope="module")
def linking(prefix):
    (library,) = prefix.rglob("libgrapnel.so")
    return {
        "shared": (f"-I{prefix}/include", library, f"-Wl,-rpath,{library.parent}"),
        "static": (f"-I{prefix}/include", library.with_suffix(".a")),
    }


@pytest.fixture
def scenario(compiled, linking, tmp_path):
    def command(name, callers="lazy", form="shared"):
        flags = CALLERS[callers]
        definer = compiled("hook_definer.c", *LIBRARY, "-Wl,-Bsymbolic", *flags)
        libraries = [
            shutil.copy(compiled("hook_caller.c", *LIBRARY, definer, *flags, *extra), tmp_path / file)
            for file, extra in [("liba.so", ()), ("libb.so", ()), ("libc2.so", ("-DWITH_CONSTRUCTOR",))]
        ]
        return [compiled("hooks.c", definer, *linking[form]), name, *libraries]

    return command


@pytest.mark.parametrize("callers", CALLERS)
@pytest.mark.parametrize("name", ["now_and_later", "chosen_callers", "imports_and_entry", "two_filters_meet_later"])
def test_each_way_of_calling(scenario, name, callers):
    assert output_of(*scenario(name, callers)) == ""


@pytest.mark.parametrize("form", ["shared", "static"])
@pytest.mark.parametrize("name", ["bad_input", "versions", "guarded_malloc", "stress", "forks", "chosen_callers"])
def test_alone_and_under_grapnel_threads(grapnel, scenario, name, form):
    command = scenario(name, "full-relro", form)
    assert output_of(*command) == ""
    process = grapnel.watch(*command, options=["--check"]).process
    assert process["created"] == {"stress": 4, "forks": 1}.get(name, 0)


@pytest.mark.parametrize("name", ["two_definitions", "definer_reloaded"])
def test_functions_of_one_name(scenario, compiled, tmp_path, name):
    command = scenario(name)
    for definer, caller in [("libone.so", "liba.so"), ("libtwo.so", "libb.so")]:
        shutil.copy(compiled("hook_definer.c", *LIBRARY, "-Danswer=twin"), tmp_path / definer)
        shutil.copy(compiled("hook_caller.c", *LIBRARY, "-Danswer=twin", tmp_path / definer), tmp_path / caller)
    assert output_of(*command) == ""


def test_pointer_that_the_program_changed(scenario):
    assert output_of(*scenario("changed_pointer_is_left_alone", "pointer")) == ""


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", ()),
        ("gcc", ("-Os",)),
        ("gcc", ("-fno-omit-frame-pointer", BRANCH_PROTECTION)),
        ("gcc", ("-O3", "-fuse-ld=lld")),
        ("clang", ()),
    ],
)
def test_callers_that_keep_values_in_the_callees_registers(compiled, linking, compiler, flags):
    assert output_of(compiled("kept_registers.c", *flags, *linking["shared"], compiler=compiler)) == ""


def test_page_rights_are_restored(scenario):
    def rights_by_page(maps):
        rows = re.findall(r"^(\w+)-(\w+) (\S+)", maps, re.M)
        return {page: rights for start, end, rights in rows for page in range(int(start, 16), int(end, 16), 4096)}

    before, after, _ = output_of(*scenario("rights", "full-relro")).split("--\n")
    assert rights_by_page(before) == rights_by_page(after) != {}


@pytest.mark.parametrize(
    "libraries, command",
    [
        (["libc.so.6", "libz.so.1", "libsqlite3.so.0"], ["/usr/bin/python3", "-c", PYTHON]),
        (["libc.so.6"], ["sort", "--parallel=2", "-R", "--random-source=/bin/sh", "/etc/passwd"]),
        (["libc.so.6"], ["perl", "-e", 'printf "%s %.3f\\n", join(",", sort map { $_ * 7 % 100 } 1..999), 2 ** 0.5']),
    ],
    ids=["python", "sort", "perl"],
)
def test_entry_hook_on_every_exported_function_changes_nothing(compiled, linking, tmp_path, libraries, command):
    need(command[0])
    if command[0] != "perl":
        need_real_kernel()  # qemu-user translates everything again after each patch
    paths = [f"/usr/lib/{CPU}-linux-gnu/{library}" for library in libraries]
    names = [
        f"{library}!{name}"
        for library, path in zip(libraries, paths)
        for name in re.findall(r"^\w+ [TWi] (\S+)$", output_of("nm", "-D", path), re.M)
    ]
    (tmp_path / "list").write_text("\n".join(names))
    preload = compiled("hook_everything.c", *LIBRARY, *linking["shared"])
    variables = {"LD_PRELOAD": " ".join([*paths[1:], str(preload)]), "HOOK_LIST": "list", "HOOK_RESULTS": "results"}
    assert output_of(*command, env={**os.environ, **variables}, cwd=tmp_path) == output_of(*command)
    hooked, refused, calls = map(int, (tmp_path / "results").read_text().split())
    assert hooked + refused == len(names) and hooked > 0.9 * len(names) and calls > 100
