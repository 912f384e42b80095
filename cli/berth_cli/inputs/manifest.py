"""One object as it was given, and the errors that point at a place in it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from berth_kube.decoding import without_nulls
from berth_kube.model import Object, Resource, object_key
from berth_kube.quantity import BadQuantity

T = TypeVar("T")
M = TypeVar("M", bound=Object)


class BadInput(Exception):
    """Reported without a traceback, and with exit status 2."""


class Unreachable(BadInput):
    """A server, or the kubeconfig that leads to it, failed."""


class Manifest(NamedTuple):
    #: The file or server that it came from.
    origin: str
    resource: Resource
    namespace: str
    #: Empty where the JSON is known to have the right names, and reading them first would only take time.
    name: str
    json: bytes | msgspec.Raw
    #: Saved from a server, not written by a person.
    is_saved: bool = False
    #: A pod that is on a node or waiting for one, or an object that a controller made.
    is_running: bool = False

    @property
    def key(self) -> str:
        return object_key(self.namespace, self.name)

    @property
    def title(self) -> str:
        return title_of(self.resource.kind, self.namespace, self.name)

    def content(self) -> dict[str, Any]:
        content: dict[str, Any] = without_nulls(_decode(self.json))
        return content

    def read(self, model: type[M], shrink: Callable[[M], T]) -> T:
        try:
            try:
                found = msgspec.json.decode(self.json, type=model)
            except msgspec.ValidationError:  # to Kubernetes, a null is a field left out
                found = msgspec.json.decode(msgspec.json.encode(self.content()), type=model)
            meta = found.metadata
            if self.name and (meta.namespace, meta.name) != (self.namespace, self.name):
                found = replace(found, metadata=replace(meta, namespace=self.namespace, name=self.name))
            return shrink(found)
        except BadQuantity as error:
            path = next(_paths_to(error.quantity, self.content(), "$"), "$")
            raise self.mistake(f"{str(error).partition(': ')[2]} - at `{path}`") from None
        except ValueError as error:
            raise self.mistake(str(error)) from None

    def mistake(self, message: str) -> BadInput:
        problem, _, path = message.partition(" - at `$")
        field = f"{path.strip('.`')}: " if path.strip(".`") else ""
        names = {} if self.name else self.content().get("metadata", {})
        key = object_key(names.get("namespace", self.namespace), names.get("name", self.name))
        return BadInput(f"{self.origin}: {self.resource.kind} {key}: {field}{problem}")


def title_of(kind: str, namespace: str, name: str) -> str:
    """As kubectl takes it, with its namespace after."""
    return f"{kind.lower()}/{name}" + (f" in {namespace}" if namespace else "")


def _number(text: str) -> float:
    """kubectl sends 3.0 as 3."""
    return int(number) if (number := float(text)).is_integer() and abs(number) < 2**63 else number


_decode = msgspec.json.Decoder(float_hook=_number).decode


def _paths_to(wanted: object, value: object, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _paths_to(wanted, each, f"{path}.{key}")
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _paths_to(wanted, each, f"{path}[{index}]")
    elif value == wanted:
        yield path
