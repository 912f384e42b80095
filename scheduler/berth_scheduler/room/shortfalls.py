"""An index of those that wait for room in one cluster, so that a change looks only at whom it could help."""

from collections.abc import Callable, Mapping


class Shortfalls:
    """Each key is filed under one amount that it lacks, or is near: it lacked none at the last look."""

    def __init__(self, needs_of: Callable[[str], Mapping[str, int]]) -> None:
        """Having all that a key needs must be necessary for it to fit, though it may not be enough."""
        self._needs_of = needs_of
        self._near: dict[str, None] = {}
        self._lacking: dict[str, dict[str, int]] = {}
        #: For each name, no more than the least that anyone needs of it.
        self._least: dict[str, int] = {}

    def add(self, key: str, ceiling: Mapping[str, int] | None = None) -> None:
        """It must not be here already. A recent `ceiling` spares the next look the work of filing it."""
        if ceiling is None or not self._file(key, ceiling):
            self._near[key] = None

    def remove(self, key: str) -> None:
        if self._near.pop(key, key) is key:
            for lacking in self._lacking.values():
                lacking.pop(key, None)

    def within(self, ceiling: Mapping[str, int]) -> list[str]:
        """The keys that need no more than this."""
        looked_at = list(self._near)
        for name, least in list(self._least.items()):
            if least <= (there := ceiling.get(name, 0)):
                lacking = self._lacking.pop(name)
                looked_at += [key for key, needed in lacking.items() if needed <= there]
                del self._least[name]
                if left := {key: needed for key, needed in lacking.items() if needed > there}:
                    self._lacking[name], self._least[name] = left, min(left.values())
        self._near = dict.fromkeys(key for key in looked_at if not self._file(key, ceiling))
        return list(self._near)

    def _file(self, key: str, ceiling: Mapping[str, int]) -> bool:
        for name, needed in self._needs_of(key).items():
            if needed > ceiling.get(name, 0):
                self._lacking.setdefault(name, {})[key] = needed
                self._least[name] = min(needed, self._least.get(name, needed))
                return True
        return False
