"""The SDK of examples/api_table, built against the installed header with each linker, as C and as C++."""

import json
import os
import shutil

import pytest
from harness import PROGRAMS, need, output_of

STRICT = "-O2 -Wall -Wextra -Wpedantic -Wmissing-declarations -Werror"


def build(prefix, directory, *settings):
    shutil.copytree(PROGRAMS.parent.parent / "examples/api_table", directory)
    (package,) = prefix.rglob("grapnel.pc")
    output_of("make", "-C", directory, *settings, env={**os.environ, "PKG_CONFIG_PATH": package.parent})
    return directory


@pytest.fixture(
    scope="module",
    params=[("gcc", "bfd"), ("clang", "lld"), ("gcc", "mold"), ("g++", "bfd"), ("clang++", "lld")],
    ids="-".join,
)
def sdk(request, prefix, tmp_path_factory):
    compiler, linker = request.param
    need(compiler, f"ld.{linker}")
    language = "-xc++" if "++" in compiler else "-xc"
    settings = f"CC={compiler}", f"CFLAGS={STRICT} {language}", f"LDFLAGS=-fuse-ld={linker}"
    return build(prefix, tmp_path_factory.mktemp("sdk") / "sdk", *settings)


@pytest.fixture
def user(compiled, prefix):
    return compiled("api_table_user.c", f"-I{prefix}/include")


def test_example(sdk):
    assert output_of(sdk / "app") == "running on acme-1\nadding 2 and 3\n5\n9\nreset\n"


def test_preload_of_one_becomes_the_original(sdk, user):
    preloaded = {"cwd": sdk, "env": {"LD_PRELOAD": "./libhijack.so"}}
    assert output_of(sdk / "app", **preloaded).startswith("running on hijacked\n")
    assert (
        output_of(user, "originals", "acme_soc_name", "acme_add", **preloaded) == "libhijack.so\nlibacme-backend.so\n"
    )


def test_preload_of_several(sdk, user):
    source = "int acme_addImpl(int a, int b) { return a * b; } void acme_resetImpl(void) {}"
    output_of("gcc", "-shared", "-fPIC", "-xc", "-", "-o", sdk / "libmore.so", input=source)
    preloaded = {"cwd": sdk, "env": {"LD_PRELOAD": "./libhijack.so ./libmore.so"}}
    assert output_of(sdk / "app", **preloaded) == "running on hijacked\nadding 2 and 3\n6\n20\n"
    assert output_of(user, "originals", "acme_add", "acme_reset", **preloaded) == "libmore.so\n" * 2


@pytest.mark.parametrize("scenario", ["backend_first", "set_while_called"])
def test_set_and_get(sdk, user, scenario):
    assert output_of(user, scenario, cwd=sdk) == ""


def test_no_hooks_builds_plain_forwarders(prefix, tmp_path):
    sdk = build(prefix, tmp_path / "sdk", f"CFLAGS={STRICT} -DGRAPNEL_API_NO_HOOKS")
    assert output_of(sdk / "app") == "running on acme-1\nthis build has no hooks\n5\n9\nreset\n"
    assert "grapnel_api_" not in output_of("nm", "-D", sdk / "libacme.so", sdk / "libacme-backend.so")


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_table_in_the_backend_defeats_a_preload_until_it_is_forced(prefix, tmp_path, linker):
    sdk = build(prefix, tmp_path / "sdk", f"LDFLAGS=-fuse-ld={linker}")
    library = "gcc", "-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", f"-fuse-ld={linker}", f"-I{prefix}/include"
    output_of(*library, "backend.c", "front.c", "-o", "libacme-backend.so", cwd=sdk)
    output_of(*library, "-xc", "/dev/null", "-o", "libacme.so", cwd=sdk)
    assert output_of("./app", cwd=sdk, env={"LD_PRELOAD": "./libhijack.so"}).startswith("running on acme-1\n")

    output_of(prefix / "bin/grapnel", "why", "-o", "why.json", "./libhijack.so", "--", "./app", cwd=sdk)
    (symbol,) = json.loads((sdk / "why.json").read_text())["symbols"]
    (problem,) = symbol["problems"]
    assert (symbol["name"], symbol["effect"], problem["cause"]) == ("acme_soc_nameImpl", "none", "bound-locally")
    assert problem["module"] == str(sdk / "libacme-backend.so")
    assert "grapnel_api_acme_soc_name" in problem["detail"] and "front library" in problem["fix"]
    forced = output_of(prefix / "bin/grapnel", "preload", "./libhijack.so", "--", "./app", cwd=sdk)
    assert forced.startswith("running on hijacked\n")
