"""A machine of two CPUs under QEMU's software emulation, with no network. A shell on its console obeys each line."""

import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

TIMEOUT = 120
PROMPT = b"@guest-is-ready@\n"
# What its first process must end with.
SERVE_CONSOLE = 'stty raw -echo; while echo @guest-is-ready@; read -r line; do eval "$line"; done'


class Machine:
    """Reached only through Unix sockets in `directory`."""

    def __init__(self, command: Sequence[str], directory: Path, timeout: int = TIMEOUT) -> None:
        self.directory, self.timeout = directory, timeout
        self.process = subprocess.Popen(
            [command[0], "-accel", "tcg", "-smp", "2", "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none"]
            + ["-serial", f"unix:{directory}/console,server=on,wait=on", *command[1:]],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            self.console = self.connect("console").makefile("rwb")
        except BaseException:
            self.close()
            raise

    def connect(self, name: str) -> socket.socket:
        deadline = time.monotonic() + TIMEOUT
        connection = socket.socket(socket.AF_UNIX)
        while connection.connect_ex(str(self.directory / name)):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("QEMU did not start")
            time.sleep(0.01)
        connection.settimeout(self.timeout)
        return connection

    def read_line(self) -> bytes:
        """Empty once the guest has ended."""
        return self.console.readline().replace(b"\r", b"")

    def read_until(self, ending: bytes) -> str:
        text = b""
        while not text.endswith(ending):
            if not (line := self.read_line()):
                raise RuntimeError(f"the guest ended after: {text!r}")
            text += line
        return text.removesuffix(ending).decode(errors="replace")

    def send(self, line: str) -> None:
        self.console.write(line.encode() + b"\n")
        self.console.flush()

    def run(self, line: str) -> str:
        """The output of a line of shell."""
        self.send(line)
        return self.read_until(PROMPT)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
