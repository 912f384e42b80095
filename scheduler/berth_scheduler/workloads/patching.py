"""Applies override rules to an object, with the outcome that Karmada's binding controller will get."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from jsonpatch import JsonPatch, JsonPatchException
from jsonpointer import JsonPointerException, resolve_pointer

from berth_kube.decoding import shallow
from berth_scheduler.api.override import Entry, Operation, Rule
from berth_scheduler.workloads.documents import Document, at

COUNT_IS_SET = "the replica count"
#: What a `Document` holds. Nothing can be said of a patch to anything else.
_KEPT = re.compile(r"/spec(/|$)|/metadata/(labels|annotations)(/|$)")
#: Other overriders make and lengthen these lists, so a patch to one may work though it seems not to.
_COMMAND_LINE = re.compile(r"/containers/[^/]+/(command|args)(/|$)")
_REPLICA_COUNT = re.compile(r"/spec/(.+/)?(replicas|parallelism)")
_FROM_THE_END = re.compile(r"-[0-9]{1,9}")


class Patched(NamedTuple):
    document: Document
    #: Why Karmada will send the cluster nothing.
    fault: str = ""
    not_judged: tuple[str, ...] = ()


def patched(document: Document, rules: Iterable[Rule]) -> Patched:
    """Changes `document`."""
    not_judged = []
    is_stored = bool(document["metadata"]["uid"])
    for rule in rules:
        if rule.is_unreadable:
            not_judged.append(f"{rule.source}, which is unreadable")
        for entry in rule.entries:
            _set(document, entry)
        for each in rule.operations:
            if _REPLICA_COUNT.fullmatch(each.path):
                not_judged.append(f"{COUNT_IS_SET} that {rule.source} sets")
            elif each.path in ("", "/metadata"):
                not_judged.append(f"{rule.source}, which replaces too much")
            elif (
                _KEPT.match(each.path) and not _COMMAND_LINE.search(each.path) and not _apply(document, each)
            ):
                failure = f"{rule.source} cannot {each.operator} {each.path[:200]}"
                if is_stored:
                    return Patched(document, failure)
                not_judged.append(f"{failure}, unless the server fills that in")
    return Patched(document, "", tuple(not_judged))


def _set(document: Document, entry: Entry) -> None:
    entries = at(document, f"metadata.{entry.field}")
    if not isinstance(entries, dict):
        entries = document["metadata"][entry.field] = {}
    if entry.operator == "remove":
        entries.pop(entry.key, None)
    elif entry.operator == "add" or entry.key in entries:
        entries[entry.key] = entry.value


def _apply(document: Document, operation: Operation) -> bool:
    value = msgspec.json.decode(shallow(operation.value))
    try:
        path = _counted_from_the_start(document, operation) if "/-" in operation.path else operation.path
        JsonPatch([{"op": operation.operator, "path": path, "value": value}]).apply(document, in_place=True)
    except (JsonPatchException, JsonPointerException, TypeError):
        return False
    return True


def _counted_from_the_start(document: Document, operation: Operation) -> str:
    """Karmada goes beyond the standard: -1 is a list's last item, or for `add`, the place after it."""
    steps = operation.path.split("/")
    for depth, step in enumerate(steps):
        if _FROM_THE_END.fullmatch(step):
            items = resolve_pointer(document, "/".join(steps[:depth]))
            if isinstance(items, list):
                inserts = operation.operator == "add" and depth == len(steps) - 1
                steps[depth] = str(len(items) + int(step) + inserts)
    return "/".join(steps)
