"""Stands in for a member's kubelets: bound pods become Ready, and deleted ones go."""

import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

import urllib3

from berth_sandbox.api import Api, Json, Rejected, path_of
from berth_sandbox.karmada.pods import PodWatch

START_UP_SECONDS = 2


class Kubelet:
    def __init__(self, api: Api, pods: PodWatch) -> None:
        #: While false, bound pods stay Pending, as when their image cannot be pulled.
        self.starts_pods = True
        self._api, self._pods = api, pods
        self._bound_at: dict[str, float] = {}
        self._stopped = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.wait(0.1):
            for pod in self._pods.now():
                # A write that lost a race is made again on the next round.
                with suppress(Rejected, urllib3.exceptions.HTTPError):
                    if pod["spec"].get("nodeName"):
                        self._sync(pod)

    def _sync(self, pod: Json) -> None:
        meta = pod["metadata"]
        age = time.monotonic() - self._bound_at.setdefault(meta["uid"], time.monotonic())
        if meta.get("deletionGracePeriodSeconds"):
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": meta["uid"]}}
            self._api.call("DELETE", path_of(pod), options)
        elif pod["status"]["phase"] == "Pending" and self.starts_pods and age >= START_UP_SECONDS:
            now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
            ready = {"type": "Ready", "status": "True", "lastTransitionTime": now}
            conditions = [*pod["status"].get("conditions", []), ready]
            status = pod["status"] | {"phase": "Running", "startTime": now, "conditions": conditions}
            self._api.call("PUT", path_of(pod) + "/status", pod | {"status": status})
