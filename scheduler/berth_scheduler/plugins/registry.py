"""Chooses among the built-in plugins and those that installed packages add."""

from collections.abc import Collection
from importlib.metadata import entry_points
from typing import NamedTuple

from berth_scheduler.plugins import Filter, Score
from berth_scheduler.plugins.builtin import BUILT_IN

ENTRY_POINT_GROUP = "berth.plugins"


class Plugins(NamedTuple):
    filters: dict[str, Filter]
    scores: dict[str, Score]
    #: Names that were asked for and do not exist.
    unknown: tuple[str, ...] = ()


def load_plugins(choice: str, gates: Collection[str]) -> Plugins:
    """`choice` is as for `--plugins`. Raises ValueError if an enabled one cannot be loaded."""
    built_in = {plugin.__name__: plugin for plugin in BUILT_IN}
    installed = {point.name: point for point in sorted(entry_points(group=ENTRY_POINT_GROUP))}
    known = list(built_in | installed)
    words = [word for word in choice.replace(" ", "").split(",") if word]
    enabled = set(known) if "*" in words else set()
    for word in words:
        (enabled.discard if word.startswith("-") else enabled.add)(word.removeprefix("-"))
    if "WorkloadAffinity" not in gates:
        enabled -= {"WorkloadAffinity", "WorkloadAntiAffinity"}

    plugins = Plugins({}, {}, tuple(word for word in words if word.removeprefix("-") not in (*known, "*")))
    for name in filter(enabled.__contains__, known):
        try:
            plugin = (installed[name].load() if name in installed else built_in[name])()
        except Exception as error:
            raise ValueError(f"plugin {name} cannot be loaded: {error!r}") from error
        if not isinstance(plugin, Filter | Score):
            raise ValueError(f"plugin {name} is neither a Filter nor a Score")
        if isinstance(plugin, Filter):
            plugins.filters[name] = plugin
        if isinstance(plugin, Score):
            plugins.scores[name] = plugin
    return plugins
