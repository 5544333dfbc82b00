"""What the tests of Java's and Python's stacks share."""

import json
import os
import subprocess
import time

from harness import counts, need_root

LONG_NAME = "connection-keeper-for-the-orders-database-"
HOSTILE_NAME = '\x1b[2J"\xe9\U0001f9f5'
LONGEST_NAME = 191
DEEPEST_STACK = 128


def runtimes(default, variable):
    """The system's, and any others that the variable lists as PATH does."""
    return [default, *filter(None, os.environ.get(variable, "").split(":"))]


def own_sites(process):
    return [site for site in process["sites"] if not site["runtime"]]


def own_names(process):
    return sorted(thread["name"] for site in own_sites(process) for thread in site["threads"])


def frames_in(site, source):
    return [(f["function"], f["line"]) for f in site["managed_stack"] if (f["file"] or "").endswith(source)]


def counts_by_creator(process, source):
    return sorted((frames_in(site, source)[0][0], *counts(site)) for site in own_sites(process))


def site_of(process, source, function):
    (site,) = (site for site in own_sites(process) if frames_in(site, source)[0][0] == function)
    return site


def ids(process):
    return sorted(site["id"] for site in own_sites(process))


def attached_twice(grapnel, command):
    """The process as each attachment saw it. `command` leaks a thread for each line, before, during and after."""
    need_root()
    program = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
    )
    grapnel.started.append(program)
    assert program.stdout.readline() == "ready\n"

    def request():
        print(file=program.stdin, flush=True)
        assert program.stdout.readline() == "done\n"

    seen = []
    for _ in range(2):
        request()
        options = ["-p", str(program.pid), "--duration", "0.5", "-o", grapnel.report_path]
        attached = subprocess.Popen([grapnel.path, "threads", *options])
        while attached.poll() is None:
            request()
            time.sleep(0.02)  # only to leak fewer
        assert attached.returncode == 0
        seen += json.loads(grapnel.report_path.read_bytes())["processes"]
    request()
    assert program.communicate() == ("", None) and program.returncode == 0
    return seen


def creators(process, source):
    return [frames_in(site, source)[0][0] for site in process["sites"] if frames_in(site, source)]
