"""A plain blocking client for setting objects up and reading them back."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3

from berth_kube.model import Resource
from berth_sandbox.process import SandboxError

Json = dict[str, Any]


class Rejected(SandboxError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def resource_of(found: Json) -> Resource:
    kind = found["kind"].lower()
    plural = kind[:-1] + "ies" if kind.endswith("y") else kind + ("es" if kind.endswith("s") else "s")
    return Resource(found["apiVersion"], found["kind"], plural)


def path_of(found: Json) -> str:
    return resource_of(found).path(found["metadata"].get("namespace", ""), found["metadata"]["name"])


class Api:
    def __init__(self, url: str, token: str, ca_file: Path) -> None:
        self.url = url
        self._headers = {"Authorization": f"Bearer {token}"}
        self._pool = urllib3.PoolManager(maxsize=16, ca_certs=str(ca_file), retries=False, timeout=300)

    def call(self, method: str, path: str, body: object = None, **params: object) -> Json:
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        response = self._pool.request(
            method,
            f"{self.url}{path}?{urlencode(params)}",
            body=None if body is None else json.dumps(body),
            headers=self._headers | {"Content-Type": content},
        )
        if response.status >= 300:
            raise Rejected(
                response.status, f"{method} {path}: {response.data[:1000].decode(errors='replace')}"
            )
        found: Json = response.json() if response.data.startswith(b"{") else {}
        return found

    def lines(self, path: str, **params: object) -> Iterable[bytes]:
        """A streamed response, such as a watch."""
        url = f"{self.url}{path}?{urlencode(params)}"
        return self._pool.request("GET", url, headers=self._headers, preload_content=False)

    def is_ready(self) -> bool:
        try:
            self.call("GET", "/readyz")
            self.call("GET", "/api/v1/namespaces/default")
        except (Rejected, urllib3.exceptions.HTTPError):
            return False
        return True

    def create(self, found: Json) -> Json:
        """Writes its `status` too, if it has one."""
        made = self.call("POST", path_of(found).rpartition("/")[0], found)
        if "status" in found and found["kind"] != "Node":  # only a node is created with its status
            made = self.patch_status(found, found["status"])
        return made

    def create_all(self, objects: Iterable[Json]) -> list[Json]:
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(self.create, objects))

    def ensure_namespace(self, name: str) -> None:
        try:
            self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        except Rejected as error:
            if error.status != 409:
                raise

    def get(self, found: Json) -> Json:
        return self.call("GET", path_of(found))

    def items(self, resource: Resource, namespace: str = "", **params: object) -> list[Json]:
        kind = {"apiVersion": resource.api_version, "kind": resource.kind}
        return [kind | each for each in self.call("GET", resource.path(namespace), None, **params)["items"]]

    def patch(self, found: Json, patch: Json) -> Json:
        return self.call("PATCH", path_of(found), patch)

    def patch_status(self, found: Json, status: Json) -> Json:
        return self.call("PATCH", path_of(found) + "/status", {"status": status})

    def delete(self, found: Json) -> None:
        self.call("DELETE", path_of(found), gracePeriodSeconds=0, propagationPolicy="Background")
