"""An API server that many scenarios use in turn."""

from collections.abc import Sequence

from berth_kube.model import Resource
from berth_sandbox.api import Json, Rejected
from berth_sandbox.servers import Sandbox, Server


class ReusableServer(Server):
    """Remembers what is created through it, whatever the kind, so that it can be deleted again."""

    def __init__(self, sandbox: Sandbox, name: str, flags: Sequence[str] = ()) -> None:
        super().__init__(sandbox, name, flags, runtime_classes=True)
        self.sandbox = sandbox
        self._created: list[Json] = []

    def create(self, found: Json) -> Json:
        made = super().create(found)
        if made["kind"] != "Namespace":  # deleting one takes ten seconds, and an empty one is harmless
            self._created.append(made)
        return made

    def install(self, *objects: Json) -> None:
        """Creates objects that are to last."""
        for each in objects:
            super().create(each)

    def delete_created(self) -> None:
        while self._created:
            self.discard(self._created.pop())

    def discard(self, found: Json) -> None:
        try:
            self.delete(found)
        except Rejected as error:
            if error.status != 404:
                raise

    def delete_all(self, kind: Resource) -> int:
        """Returns how many there were."""
        found = self.items(kind)
        for namespace in {each["metadata"].get("namespace", "") for each in found}:
            self.call("DELETE", kind.path(namespace), gracePeriodSeconds=0, propagationPolicy="Background")
        return len(found)
