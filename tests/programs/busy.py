"""Keeps four threads busy for some seconds: in the interpreter, in libraries, in malloc and in dlopen."""

import _ctypes
import ast
import bz2
import hashlib
import json
import lzma
import sqlite3
import sys
import threading
import time
import zlib
from pathlib import Path

seconds, *plugins = sys.argv[1:]
text = Path(ast.__file__).read_bytes()


def interpret():
    json.loads(json.dumps(ast.dump(ast.parse(text))))


def compress():
    for codec in (zlib, bz2, lzma):
        hashlib.sha256(codec.decompress(codec.compress(text)))


def query():
    sqlite3.connect(":memory:").execute(
        "with recursive n(i) as (select 1 union all select i + 1 from n limit 20000) select * from n order by -i"
    ).fetchall()


def reload():
    for plugin in plugins * 50:
        _ctypes.dlclose(_ctypes.dlopen(plugin))


def repeat(work):
    while time.monotonic() < end or time.process_time() < 1:
        work()


end = time.monotonic() + float(seconds)
threads = [threading.Thread(target=repeat, args=[work]) for work in (interpret, compress, query, reload)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
