"""A service that starts a heartbeat for each client and never stops it. docs/java-and-python.md shows the report."""

import threading


def connect(client):
    threading.Thread(target=threading.Event().wait, name=f"heartbeat-for-{client}", daemon=True).start()


for name in ["orders", "billing"]:
    connect(name)
