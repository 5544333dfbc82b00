"""Drives headless Chromium through its debugging pipe."""

import base64
import fcntl
import json
import os
import signal
import subprocess

from harness import await_state, need

OFFLINE = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run".split()
)


class Browser:
    def __init__(self, directory):
        need("chromium")
        (commands, self.commands), (self.replies, replies) = os.pipe(), os.pipe()

        def put_pipes_at_3_and_4():
            copies = [fcntl.fcntl(fd, fcntl.F_DUPFD, 10) for fd in (commands, replies)]
            for number, fd in enumerate(copies, 3):
                os.dup2(fd, number)

        options = "--headless", "--disable-gpu", "--no-sandbox", "--remote-debugging-pipe", "--window-size=1280,800"
        self.process = subprocess.Popen(
            ["chromium", *options, *OFFLINE, f"--user-data-dir={directory}/browser", "about:blank"],
            preexec_fn=put_pipes_at_3_and_4,
            close_fds=False,
            start_new_session=True,
            stderr=subprocess.DEVNULL,
        )
        os.close(commands), os.close(replies)
        self.unread, self.sent, self.session = b"", 0, {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.commands), os.close(self.replies)

    def send(self, method, **parameters):
        self.sent += 1
        with open(self.commands, "wb", closefd=False) as pipe:
            pipe.write(
                json.dumps({"id": self.sent, "method": method, "params": parameters, **self.session}).encode() + b"\0"
            )
        while True:
            while b"\0" not in self.unread:
                more = os.read(self.replies, 1 << 16)
                assert more, "the browser has gone"
                self.unread += more
            message, _, self.unread = self.unread.partition(b"\0")
            if (reply := json.loads(message)).get("id") == self.sent:
                assert "error" not in reply, reply
                return reply["result"]

    def open(self, url):
        target = self.send("Target.createTarget", url=url)["targetId"]
        self.session = self.send("Target.attachToTarget", targetId=target, flatten=True)
        await_state(lambda: self.evaluate('location.href != "about:blank" && document.readyState == "complete"'))

    def evaluate(self, expression):
        outcome = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in outcome, outcome
        return outcome["result"].get("value")

    def click(self, element):
        box = self.evaluate(f"{element}.getBoundingClientRect().toJSON()")
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left", "clickCount": 1}
        for kind in "mousePressed", "mouseReleased":
            self.send("Input.dispatchMouseEvent", type=kind, **place)

    def type(self, text):
        self.send("Input.insertText", text=text)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))
