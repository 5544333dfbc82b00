"""Debian systems of a test's own."""

import subprocess
from pathlib import Path

from debian_root import entering, make_root
from harness import need, need_namespaces, need_root

PROJECT = Path(__file__).resolve().parent.parent


def package_group(group):
    """The choices on each of its lines in packages.txt."""
    lines = map(str.split, (PROJECT / "packages.txt").read_text().splitlines())
    return [words[1:] for words in lines if words[:1] == [group]]


class System:
    """What is changed in it goes to `changes`."""

    def __init__(self, suite, packages, changes, shared):
        need_root(), need_namespaces(), need("mmdebstrap")
        self.launcher = entering(make_root(suite, [*packages, "mount"]), shared, changes)

    def run(self, *command):
        """Its stdout and stderr together."""
        done = subprocess.run([*self.launcher, *command], text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert done.returncode == 0, done.stdout
        return done.stdout
