"""Times the scheduler from outside, by what the API server reports."""

import re
import threading
import time
from contextlib import suppress

import urllib3

from berth_sandbox.servers import Server
from berth_scheduler.api.binding import RESOURCE_BINDINGS

LONG_AGO = "2026-01-01T00:00:00Z"
_SCHEDULED_LONG_AGO = f'"lastScheduledTime":"{LONG_AGO}"'.encode()
_VERSION = re.compile(rb'"resourceVersion":"(\d+)","uid":"([^"]+)"')


class Watch:
    """Notes when the first binding is written, and when each is Scheduled, or is so again."""

    def __init__(self, plane: Server) -> None:
        self.first_write, self.scheduled = 0.0, dict[bytes, float]()
        self._news = threading.Event()
        self._closed = False
        self._plane = plane
        self._version = plane.call("GET", RESOURCE_BINDINGS.path(), limit=1)["metadata"]["resourceVersion"]
        threading.Thread(target=self._follow, daemon=True).start()

    def close(self) -> None:
        self._closed = True

    def until(self, count: int) -> float:
        while len(self.scheduled) < count:
            assert self._news.wait(120), f"only {len(self.scheduled)} of {count} were scheduled"
            self._news.clear()
        return max(self.scheduled.values())

    def _follow(self) -> None:
        """A busy server drops a watcher that falls behind, so each watch resumes where the last ended."""
        with suppress(urllib3.exceptions.HTTPError):  # the server is gone
            while not self._closed:
                query = {"watch": "true", "resourceVersion": self._version, "timeoutSeconds": "2"}
                for line in self._plane.lines(RESOURCE_BINDINGS.path(), **query):
                    self._note(line)

    def _note(self, line: bytes) -> None:
        # Keys are sorted, so the binding's own metadata comes before that of the workload in its spec.
        found = _VERSION.search(line)
        assert found, line
        self._version, self.first_write = found[1].decode(), self.first_write or time.monotonic()
        if b'"reason":"Success"' in line and _SCHEDULED_LONG_AGO not in line:
            self.scheduled.setdefault(found[2], time.monotonic())
            self._news.set()
