"""The base of every Kubernetes object that Berth reads: only the fields in use are declared."""

from datetime import UTC, datetime

import msgspec

Labels = dict[str, str]


class Model(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """Immutable, and free of cycles, so the garbage collector need not track it."""


class OwnerReference(Model, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    controller: bool = False


class Meta(Model, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: Labels = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[OwnerReference, ...] = ()

    @property
    def key(self) -> str:
        return object_key(self.namespace, self.name)


class Object(Model, frozen=True):
    metadata: Meta


class Condition(Model, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class ObjectReference(Model, frozen=True):
    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    resource_version: str = ""

    @property
    def identity(self) -> str:
        return identity(self.api_version, self.kind, self.namespace, self.name)


class Resource(Model, frozen=True):
    """A kind, and where the API server keeps it."""

    api_version: str
    kind: str
    plural: str

    def path(self, namespace: str = "", name: str = "") -> str:
        root = "/apis" if "/" in self.api_version else "/api"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{root}/{self.api_version}{scope}/{self.plural}" + (f"/{name}" if name else "")


def object_key(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


def identity(api_version: str, kind: str, namespace: str, name: str) -> str:
    """Names a workload in the control plane and its members alike, where UIDs differ."""
    return f"{api_version.rpartition('/')[0]}/{kind}/{namespace}/{name}"


def epoch(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0.0


def rfc3339(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def ordinal(resource_version: str) -> int:
    """Versions of one kind can be compared as numbers. 0 if this server's cannot."""
    return int(resource_version) if resource_version.isdecimal() else 0
