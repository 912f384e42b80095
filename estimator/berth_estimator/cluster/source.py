"""One watched kind: how its objects are read, and who hears of their changes."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from berth_kube import kinds
from berth_kube.model import Object, Resource

T = TypeVar("T")


class Source(Generic[T]):
    """Fed by informers and by the `berth` commands alike. `shrink` turns a `model` into a record."""

    def __init__(
        self,
        resource: Resource,
        model: type[Object],
        shrink: Callable[[Any], T | None],
        *handlers: Callable[[str, T | None, T | None], None],
        optional: bool = True,
        field_selector: str = "",
    ) -> None:
        self.resource = resource
        self.model = model
        self._shrink = shrink
        self.handlers = list(handlers)
        self.optional = optional
        self.field_selector = field_selector
        #: True once the kind has been listed, so that what is absent does not exist. False if RBAC
        #: withholds it. None if its objects were only handed in, as from files.
        self.readable: bool | None = None

    def shrink(self, found: Object) -> T | None:
        """Raises ValueError, whatever is wrong, so that the fault stays with this object."""
        try:
            return self._shrink(found)
        except ValueError:
            raise
        except Exception as error:
            raise ValueError(repr(error)) from error

    def apply(self, key: str, old: T | None, new: T | None) -> None:
        for handler in self.handlers:
            handler(key, old, new)


class Table(Source[T]):
    """Keeps its records by namespace and name. A cluster-wide kind has the namespace ""."""

    def __init__(self, resource: Resource, model: type[Object], shrink: Callable[[Any], T]) -> None:
        super().__init__(resource, model, shrink, self._store)
        self.by_namespace: dict[str, dict[str, T]] = {}

    @property
    def is_known(self) -> bool:
        """Whether what it lacks does not exist. Files that have any of a kind are taken to have all."""
        return bool(self.by_namespace) if self.readable is None else self.readable

    def within(self, namespace: str = "") -> Mapping[str, T]:
        return self.by_namespace.get(namespace) or {}

    def get(self, name: str, namespace: str = "") -> T | None:
        return self.within(namespace).get(name)

    def _store(self, key: str, _: T | None, new: T | None) -> None:
        namespace, _slash, name = key.rpartition("/")
        namespace = "" if self.resource in kinds.CLUSTER_WIDE else namespace  # a file may give one anyway
        named = self.by_namespace.setdefault(namespace, {})
        if new is None:
            named.pop(name, None)
        else:
            named[name] = new
        if not named:
            del self.by_namespace[namespace]
