"""The ways to install grapnel, each up to an ordinary user's first report."""

import json
import platform
import re
import shutil
import subprocess

import pytest
from harness import PROGRAMS, counts, need, need_root, output_of
from roots import PROJECT, System, package_group

AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
PACKAGES = PROJECT / "build/package"
APT_INSTALL = ("DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-qq", "--no-install-recommends")
SERVER = PROJECT / "examples/leaky_server.c"


def assert_finds_the_leaks(run, grapnel, server):
    output = run(*AS_NOBODY, grapnel, "threads", "--format", "json", "-o", "-", "--", server)
    (process,) = json.loads(output.removeprefix("served 9 requests\n"))["processes"]
    assert counts(process) == (9, 2, 3)
    creator = process["sites"][0]["stack"][0]
    assert "pthread_create" in SERVER.read_text().splitlines()[creator["line"] - 1]


def test_each_file_names_the_same_version(grapnel):
    version = output_of(grapnel.path, "--version").split()[1]
    assert re.search(r"^## (\S+)", (PROJECT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == version
    assert (PROJECT / "debian/changelog").read_text().startswith(f"grapnel ({version}) ")


def test_debian_source_depends_on_all_that_the_build_needs():
    source = (PROJECT / "debian/control").read_text().partition("\n\n")[0]
    depends = {*re.findall(r"^ ([\w.+-]+)", source, re.MULTILINE), "g++", "gcc", "libc6-dev", "make"}
    assert [choices for choices in package_group("build") if depends.isdisjoint(choices)] == []


@pytest.fixture(scope="module")
def packages():
    need("git", "dpkg-buildpackage", "lintian")
    subprocess.run([PROJECT / "dev", "package"], check=True)
    return lambda *names: [path for name in names for path in PACKAGES.glob(f"{name}_*.deb")]


@pytest.fixture
def clean(tmp_path, scratch):
    system = System(platform.freedesktop_os_release()["VERSION_CODENAME"], [], tmp_path, [PROJECT, scratch])
    system.run("apt-get", "update")
    return system


@pytest.mark.slow
def test_command_from_its_package_alone(packages, clean, compiled):
    clean.run(*APT_INSTALL, *packages("grapnel"))
    server = compiled(SERVER)
    assert_finds_the_leaks(clean.run, "grapnel", server)
    assert re.search(r" 3 .*flush_worker", clean.run(*AS_NOBODY, "grapnel", "trace", "-o", "/tmp/trace", "--", server))
    assert "libc!kill" in clean.run(*AS_NOBODY, "sh", "-c", "grapnel bt -- sh -c 'kill -ABRT $$'; test $? = 134")
    clean.run("dpkg", "--purge", "grapnel")
    assert clean.run("find", "/usr", "/etc", "-name", "*grapnel*") == ""


@pytest.mark.slow
def test_libraries_and_plugins_from_their_packages(packages, clean):
    ours = packages("grapnel", "grapnel-llvm", "libgrapnel0", "libgrapnel-inspect0", "libgrapnel-dev")
    clean.run(*APT_INSTALL, *ours, "clang", "cmake", "make", "pkgconf")
    assert clean.run("pkg-config", "--libs", "grapnel").split() == ["-lgrapnel"]
    script = f"""cd /tmp
        cp {PROGRAMS}/library_user.c .
        clang -g -no-pie library_user.c $(pkg-config --cflags --libs grapnel grapnel-inspect) && ./a.out
        cmake -S {PROGRAMS}/cmake_user -B user -DLANGUAGES=C >/dev/null && make -C user >/dev/null && user/C_static
        echo 'int putchar(int); int main(void) {{}}' >main.c
        grapnel cc --rule 'entry in main => putchar(33)' -- clang main.c && ./a.out"""
    assert re.fullmatch(r"(hooked 42\ncaller main:\d+\n){2}!", clean.run("sh", "-ec", script))


@pytest.mark.slow
def test_source_tarball_is_the_last_commit(packages):
    (tarball,) = PACKAGES.glob("*.tar.xz")
    files = {name.partition("/")[2] for name in output_of("tar", "tf", tarball).splitlines() if name[-1] != "/"}
    committed = output_of("git", "-C", PROJECT, "ls-tree", "-r", "--name-only", "HEAD").splitlines()
    assert files == set(committed) - {".gitignore"}


@pytest.mark.slow
def test_clone_built_into_a_prefix_that_is_then_moved(scratch, compiled):
    need("git"), need_root()
    clone, first, moved = scratch / "clone", scratch / "installed", scratch / "moved here"
    for command in [
        ["git", "clone", "--quiet", PROJECT.as_uri(), clone],
        ["cmake", "-S", clone, "-B", clone / "build", "-DGRAPNEL_PLUGINS=OFF"],
        ["cmake", "--build", clone / "build", "--parallel", "2"],
        ["cmake", "--install", clone / "build", "--prefix", first],
    ]:
        subprocess.run(command, check=True)
    shutil.rmtree(clone)
    first.rename(moved)
    assert_finds_the_leaks(output_of, moved / "bin/grapnel", compiled(SERVER))
