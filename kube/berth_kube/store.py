"""The objects of one kind, shrunk as they arrive. Whatever goes wrong with one of them stays with it."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import structlog
from prometheus_client import Counter

from berth_kube.decoding import Json, decoder, shallow
from berth_kube.model import Model, Object, Resource, object_key, ordinal

UNREADABLE = Counter(
    "berth_unreadable_objects_total", "Objects that could not be read or acted on.", ["kind"]
)
log = structlog.get_logger()

S = TypeVar("S")
T = TypeVar("T")
Handler = Callable[[str, T | None, T | None], None]


class _Name(Model, frozen=True):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""


class _Named(Model, frozen=True):
    """What can be read of any object or bookmark, however malformed the rest."""

    metadata: _Name = _Name()


class Arrival(NamedTuple):
    key: str
    version: int
    text: Json
    #: None if it could not be decoded.
    found: Object | None


_decode_named = decoder(_Named)


class Store(Generic[T]):
    """`shrink` turns a decoded object into what is kept, raising ValueError if it is malformed.

    A malformed object is dropped, unless `salvage` makes something of its key, its last good
    form and the error.
    """

    def __init__(
        self,
        resource: Resource,
        model: type[Object],
        shrink: Callable[[Any], T],
        salvage: Callable[[str, T | None, str], T] | None = None,
    ) -> None:
        self.resource = resource
        self.items: dict[str, T] = {}
        self.handlers: list[Handler[T]] = []
        self._decode = decoder(model)
        self._shrink = shrink
        self._salvage = salvage
        self._versions: dict[str, int] = {}
        #: What went wrong at each object's last change, so that it is not reported at every one.
        self._faults: dict[str, set[str]] = {}
        self._log = log.bind(kind=resource.kind)

    def advance(self, raw: bytes) -> T | None:
        """Takes in the server's answer to a direct read or write, ahead of the watch. Returns the latest."""
        arrival = self._read(raw)
        # An unknown key may have been deleted.
        if arrival.key in self._versions and arrival.version > self._versions[arrival.key]:
            self._store(arrival)
        return self.items.get(arrival.key)

    def parse(self, raw: bytes) -> T:
        """Raises ValueError, whatever is wrong."""
        try:
            return self._shrunk(Arrival("", 0, raw, None))
        except ValueError:
            raise
        except Exception as error:
            raise ValueError(_describe(error)) from error

    def _read(self, text: Json) -> Arrival:
        try:
            found = self._decode(text)
        except Exception:  # reported when it is stored
            key, version = name_of(text)
            return Arrival(key, ordinal(version), text, None)
        return Arrival(found.metadata.key, ordinal(found.metadata.resource_version), text, found)

    def _shrunk(self, arrival: Arrival) -> T:
        _, _, text, found = arrival
        try:
            return self._shrink(found or self._decode(text))
        except RecursionError:  # just shallow enough to decode, but not to work on
            return self._shrink(self._decode(shallow(text)))

    def _store(self, arrival: Arrival) -> None:
        self._put(arrival.key, arrival.version, self._shrunk, arrival)

    def _put(self, key: str, version: int, shrink: Callable[[S], T], source: S) -> None:
        self._versions[key] = version
        known = self._faults.pop(key, None)
        try:
            new: T | None = shrink(source)
        except Exception as error:
            self._report(key, known, "skipping an unreadable object", error)
            new = self._salvaged(key, known, error)
        self._replace(key, known, new)

    def _salvaged(self, key: str, known: set[str] | None, cause: Exception) -> T | None:
        try:
            return self._salvage(key, self.items.get(key), _describe(cause)) if self._salvage else None
        except Exception as error:
            self._report(key, known, "skipping an unreadable object", error)
            return self.items.get(key)

    def _remove(self, key: str) -> None:
        self._versions.pop(key, None)
        self._replace(key, self._faults.get(key), None)
        self._faults.pop(key, None)

    def _replace(self, key: str, known: set[str] | None, new: T | None) -> None:
        old = self.items.get(key)
        if old is new or (old is not None and _same(old, new)):
            if known:  # no handler has had the chance to fail again
                self._faults.setdefault(key, known)
            return
        if new is None:
            del self.items[key]
        else:
            self.items[key] = new
        for handler in self.handlers:
            try:
                handler(key, old, new)
            except Exception as error:
                self._report(key, known, "cannot act on an object", error, traceback=True)

    def _report(
        self, key: str, known: set[str] | None, message: str, error: Exception, *, traceback: bool = False
    ) -> None:
        fault = _describe(error)
        self._faults.setdefault(key, set()).add(fault)
        if not known or fault not in known:
            is_ours = traceback or not isinstance(error, ValueError)
            self._log.error(message, object=key, error=fault, exc_info=error if is_ours else None)
            UNREADABLE.labels(self.resource.kind).inc()


def name_of(text: Json) -> tuple[str, str]:
    """The key and the resource version. Empty if not even they can be read."""
    try:
        name = _decode_named(text).metadata
    except ValueError:
        name = _Name()
    return object_key(name.namespace, name.name), name.resource_version


def _same(old: object, new: object) -> bool:
    try:
        return bool(new == old)
    except RecursionError:
        return False


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
