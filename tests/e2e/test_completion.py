"""The installed completions, by pressing keys in each shell on a terminal."""

import os
import re
import subprocess

import pytest
from harness import TIMEOUT, need, output_of

ALL = "\x18a"  # bound below, to insert every match
SHELLS = {
    "bash": (
        "bash --norc -i",
        r"""XDG_DATA_DIRS=$1/share:/usr/share; . /usr/share/bash-completion/bash_completion
        bind '"\C-xa": insert-completions'""",
    ),
    "zsh": (
        "zsh -f -i",
        r"""fpath=($1/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D; bindkey -e
        all() { _main_complete; compstate[insert]=all }; zle -C all complete-word all; bindkey '^Xa' all""",
    ),
}


@pytest.fixture(params=SHELLS)
def typed(request, prefix, tmp_path):
    """Gives the words that each line of keys leaves after `grapnel`."""
    need(request.param, "script")
    shell, set_up = SHELLS[request.param]
    (tmp_path / "set-up").write_text(set_up)
    (tmp_path / "debug").mkdir()
    (tmp_path / "app").touch(0o755)
    (tmp_path / "debian.trace").touch()

    def type_lines(*lines):
        keys = "".join(f"grapnel {line}\x01echo >>lines \n" for line in lines)
        environment = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": tmp_path, "TERM": "xterm"}
        script = f". ./set-up {prefix}\n{keys}exit\n"
        output_of("script", "-qc", shell, "/dev/null", input=script, cwd=tmp_path, env=environment)
        return [line.split()[1:] for line in (tmp_path / "lines").read_text().splitlines()]

    return type_lines


def commands_of(grapnel):
    return re.findall(r"^  (\w+)  ", output_of(grapnel.path, "--help"), re.MULTILINE)


def test_tab_completes_each_kind_of_word(typed):
    expected = {
        "thr\t": "threads",
        "--v\t": "--version",
        "threads --max\t": "threads --max-running",
        "threads --check --format ma\t": "threads --check --format matrix",
        "threads --format=ma\t": "threads --format=matrix",
        "threads -o debi\t": "threads -o debian.trace",
        "threads --name debi\t": "threads --name debi",
        "report debi\t": "report debian.trace",
        "report --sl\t": "report --slowest",
        "sym --debug-dir deb\t": "sym --debug-dir debug",
        "threads --format=json -- grapnel-addr\t": "threads --format=json -- grapnel-addr2line",
        "threads grapnel-addr\t": "threads grapnel-addr2line",
        "threads ./ap\t": "threads ./app",
        "bt -o a:b --format=json grapnel-addr\t": "bt -o a:b --format=json grapnel-addr2line",
        "bt --wait cat debi\t": "bt --wait cat debian.trace",
        "why debi\t": "why debian.trace",
        "why lib.so --check grapnel-addr\t": "why lib.so --check grapnel-addr2line",
        "trace -- cat debi\t": "trace -- cat debian.trace",
    }
    assert [" ".join(words).rstrip("/") for words in typed(*expected)] == list(expected.values())


def test_pids_are_offered(typed):
    ((_, _, *pids),) = typed(f"bt -p {ALL}")
    assert pids and all(map(str.isdigit, pids))


def test_every_command_and_option_is_offered(typed, grapnel):
    commands = commands_of(grapnel)
    offered, *options = typed(ALL, *(f"{command} --{ALL}" for command in commands))
    assert "threads" in commands and sorted(offered) == sorted(commands)
    for command, words in zip(commands, options, strict=True):
        assert {*words} - {command, "--"} == {
            *re.findall(r"--[a-z][a-z-]+", output_of(grapnel.path, command, "--help"))
        }


def test_choices_are_those_that_the_command_takes(typed, grapnel):
    asked = [
        (command, option)
        for command in commands_of(grapnel)
        for option in re.findall(r"^ +(--format|--sort|--lines) ", output_of(grapnel.path, command, "--help"), re.M)
    ]
    assert len(asked) >= 8
    for command, option, *offered in typed(*(f"{command} {option} {ALL}" for command, option in asked)):
        target = ["--", "true"] if command == "bt" else []
        refusal = subprocess.run([grapnel.path, command, option, "?", *target], capture_output=True, timeout=TIMEOUT)
        (choices,) = re.findall(r"choose ([\w, ]+)", refusal.stderr.decode())
        assert sorted(offered) == sorted(re.split(", | or ", choices)), (command, option)
