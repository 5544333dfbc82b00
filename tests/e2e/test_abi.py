"""Programs that were built against an earlier release keep working."""

import shutil

import abi
import pytest
from harness import need


@pytest.fixture(autouse=True)
def tools():
    need("abidw")


def test_abi_is_as_promised(build_directory):
    present = abi.describe(build_directory)
    assert not abi.promised() - present, "these are gone or changed, which breaks programs"
    assert not present - abi.promised(), f"these are new: run `python3 tools/abi.py {build_directory}`"


@pytest.mark.parametrize(
    "header, old, new, broken",
    [
        ("error.h", "char message[256];", "char message[256]; int more;", "struct grapnel_error size"),
        ("error.h", "GRAPNEL_NO_MEMORY,", "GRAPNEL_NEW, GRAPNEL_NO_MEMORY,", "GRAPNEL_NO_MEMORY"),
        ("target.h", "int pid;", "long pid;", "grapnel_target_options +012 flags"),
        ("hook.h", "GRAPNEL_HOOK_ENTRY 1U", "GRAPNEL_HOOK_ENTRY 2U", "GRAPNEL_HOOK_ENTRY"),
        ("unwind.h", "size_t capacity);", "int capacity);", "grapnel_backtrace@"),
        ("target.h", "const char *sysroot;", "const char *sysroot, *more;", None),
    ],
)
def test_the_check_tells_a_break_from_growth(build_directory, tmp_path, header, old, new, broken):
    include = shutil.copytree(abi.PROJECT / "include", tmp_path / "include")
    path = include / "grapnel" / header
    path.write_text(path.read_text().replace(old, new))
    changed = abi.describe(build_directory, include)
    lost = abi.promised() - changed
    assert changed != abi.promised()
    assert any(broken in fact for fact in lost) if broken else not lost
