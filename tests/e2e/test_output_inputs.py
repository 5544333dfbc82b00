"""`-o` never replaces what a command reads."""

import shutil
import subprocess

import pytest
from harness import need, output_of
from kernels import run


@pytest.fixture(scope="module")
def folder(prefix, compiled, tmp_path_factory):
    need("gcore")
    need("zstd")
    folder = tmp_path_factory.mktemp("inputs")
    program = shutil.copy(compiled("shell_names.c"), folder / "app")
    with subprocess.Popen([program], stdout=subprocess.PIPE) as process:
        process.stdout.read()
        output_of("gcore", "-o", folder / "core", str(process.pid))
        process.kill()
    (folder / f"core.{process.pid}").rename(folder / "core")
    output_of("zstd", "-q", folder / "core")
    (folder / "link").symlink_to("core.zst")
    (folder / "addresses").write_text("0x1000\n")
    run(prefix, "trace", "-o", folder / "true", "--", "/bin/true")
    return folder


@pytest.mark.parametrize(
    "command, victim",
    [
        ("bt --core core -o core", "core"),
        ("bt --core core.zst -o link", "core.zst"),
        ("bt --core core --exe app -o app", "app"),
        ("bt --core core -o %e", "app"),
        ("sym -e /bin/true -o addresses", "addresses"),
        ("sym -e app -o app 0x1000", "app"),
        ("report true -o %e", "true"),
        ("report - -o true", "true"),
    ],
)
def test_an_input_is_not_replaced(prefix, folder, command, victim):
    before = (folder / victim).read_bytes()
    with open(folder / victim) as stdin:
        result = run(prefix, *command.split(), cwd=folder, stdin=stdin)
    assert result.returncode and "cannot write" in result.stderr
    assert (folder / victim).read_bytes() == before


def test_a_core_is_not_taken_for_a_program(prefix, folder):
    assert "use --core core" in run(prefix, "bt", "core", cwd=folder).stderr
