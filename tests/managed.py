"""What the tests of Java's and Python's stacks share."""

import os

from harness import counts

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
