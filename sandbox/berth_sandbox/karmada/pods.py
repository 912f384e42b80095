"""A member's pods, followed event by event so that no passing state is missed."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress

import urllib3

from berth_kube import kinds
from berth_sandbox.api import Api, Json
from berth_sandbox.process import SandboxError


def is_live(pod: Json) -> bool:
    return "deletionTimestamp" not in pod["metadata"] and pod["status"]["phase"] in ("Pending", "Running")


def is_ready(pod: Json) -> bool:
    conditions = pod["status"].get("conditions", [])
    return is_live(pod) and any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


class PodWatch:
    def __init__(self, api: Api) -> None:
        #: Called after each change, on the watch's thread.
        self.listeners: list[Callable[[], None]] = []
        self._api = api
        first = api.call("GET", kinds.PODS.path())
        kind = {"apiVersion": "v1", "kind": "Pod"}  # a list's items do not say
        self._by_uid = {pod["metadata"]["uid"]: kind | pod for pod in first["items"]}
        self._version = first["metadata"]["resourceVersion"]
        self._stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def now(self) -> list[Json]:
        return list(self._by_uid.values())

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.wait(0.1):
            with suppress(urllib3.exceptions.HTTPError):
                since = {"resourceVersion": self._version, "allowWatchBookmarks": 1}
                for line in self._api.lines(kinds.PODS.path(), watch=1, **since):
                    self._apply(json.loads(line))

    def _apply(self, event: Json) -> None:
        if event.get("type", "ERROR") == "ERROR":
            raise SandboxError(f"the watch of pods failed: {event}")
        meta = event["object"]["metadata"]
        self._version = meta["resourceVersion"]
        if event["type"] == "DELETED":
            del self._by_uid[meta["uid"]]
        elif event["type"] != "BOOKMARK":
            self._by_uid[meta["uid"]] = event["object"]
        for listener in list(self.listeners):
            listener()
