"""Usage: stacks_seeds.py LIBRARY DIRECTORY. Writes small cores and a stub's replies, of a process that is in LIBRARY."""

import struct
import subprocess
import sys
from pathlib import Path

BASE, STACK = 0x10000, 0x7000
library = Path(sys.argv[1]).read_bytes()
directory = Path(sys.argv[2])
entry = BASE + struct.unpack_from("<Q", library, 24)[0]
stack = struct.pack("<8Q", *[entry + 5] * 8) * 8
auxiliary = struct.pack("<8Q", 3, BASE + 64, 9, entry, 33, BASE + 4096, 0, 0)


def core(*notes):
    parts = [
        (
            4,
            0,
            b"".join(
                struct.pack("<3I8s", 5, len(body), kind, b"CORE" if kind else b"QEMU") + body for kind, body in notes
            ),
        )
    ]
    parts += [(1, STACK, stack.ljust(4096, b"\0")), (1, BASE, library.ljust(4096, b"\0")[:4096] * 2)]
    head = struct.pack("<16s2HI3QI6H", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, len(parts), 0, 0, 0)
    offset = 64 + 56 * len(parts)
    for kind, address, body in parts:
        head += struct.pack("<2I6Q", kind, 7, offset, address, 0, len(body), len(body), 1)
        offset += len(body)
    return head + b"".join(body for *_, body in parts)


status = (1, struct.pack("<12xH18xI76x128xQ16xQ64x", 11, 1, entry, STACK))
common = [status, status, (3, bytes(136)), (6, auxiliary), (0x53494749, struct.pack("<4IQ", 11, 0, 1, 0, 0))]
files = (0x46494C45, struct.pack("<5Q8s", 1, 4096, BASE, BASE + 4096, 0, b"/a.so"))
directory.mkdir(exist_ok=True)
(directory / "mapped").write_bytes(core(*common, files))
(directory / "linked").write_bytes(core(*common))
(directory / "kernel").write_bytes(core(status, (0, bytes(440))))
subprocess.run(["zstd", "-qf", directory / "mapped"], check=True)

maps = b"10000-11000 rwxp 0 0:0 0 /a.so"
replies = [
    b"PacketSize=4000;QStartNoAckMode+;qXfer:threads:read+;qXfer:osdata:read+;qXfer:siginfo:read+",
    b"OK",
    b"",
    b"T0bthread:p1.1;",
    b'l<!-- - --><architecture>i386:x86-64</architecture><xi:include href="r"/>',
    b'l<reg name="rsp" bitsize="64" regnum="0"/><reg name="rip" bitsize="64"/>',
    b'l<thread id="p1.1" name="a&amp;b"/>',
    b"OK",
    struct.pack("<2Q", STACK, entry).hex().encode(),
    b"l\x0b" + bytes(23),
    b"F0",
    b"l" + auxiliary,
    *(b"F5", b"F%x;%s" % (len(maps), maps), b"F0;", b"F0", b"F0"),
    library.ljust(4096, b"\0")[:4096].hex().encode(),
    b"F-1,2",
    b"0*~}\x10",
]
guest = [*replies[:5], replies[5] + b'<reg name="cr3" bitsize="64"/><reg name="cr4" bitsize="64"/>']
guest += [b"O" + b"7.2".hex().encode(), b"OK", b"OK", *replies[6:8], replies[8] + b"0010" + b"0" * 28]
(directory / "guest").write_bytes(b"\n".join(guest))
(directory / "replies").write_bytes(b"\n".join(replies))
