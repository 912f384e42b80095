"""What `-f` names: files, folders and standard input, as manifests of the kinds that Berth reads."""

import difflib
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import msgspec

from berth_cli.inputs.documents import documents
from berth_cli.inputs.kinds import CLUSTER_WIDE, KNOWN
from berth_cli.inputs.manifest import BadInput, Manifest
from berth_cli.terminal import progress
from berth_kube.model import Model

SUFFIXES = (".yaml", ".yml", ".json")
STDIN = "standard input"


class _Names(Model, frozen=True):
    name: str | None = None
    generate_name: str | None = None
    namespace: str | None = None
    uid: str | None = None
    owner_references: list[msgspec.Raw] | None = None


class _Kind(Model, frozen=True):
    api_version: str | None = None
    kind: str | None = None
    metadata: msgspec.Raw = msgspec.Raw()
    items: msgspec.Raw = msgspec.Raw()
    spec: msgspec.Raw = msgspec.Raw()
    status: msgspec.Raw = msgspec.Raw()


class _Whereabouts(Model, frozen=True):
    node_name: str | None = None
    phase: str | None = None


def read_files(names: Iterable[str]) -> list[Manifest]:
    """Namespaces that the files leave out are left empty."""
    manifests: list[Manifest] = []
    for name in names:
        in_folder = name != "-" and Path(name).is_dir()
        for path in _files_in(Path(name)) if in_folder else [Path(name)]:
            origin = STDIN if name == "-" else str(path)
            progress(f"Reading {origin}")
            try:
                data = sys.stdin.buffer.read() if name == "-" else path.read_bytes()
                for number, document in enumerate(documents(data), 1):
                    manifests += _unwrap(origin, f"document {number}", document, _Kind(), lenient=in_folder)
            except OSError as error:
                raise BadInput(f"{origin}: {error.strerror}") from None
            except ValueError as error:
                raise BadInput(f"{origin}: {error}") from None
    return manifests


def manifest_of(origin: str, found: bytes | msgspec.Raw, api_version: str, kind: str) -> Manifest:
    """An item of a server's list, which may not say its kind."""
    return next(_unwrap(origin, kind, found, _Kind(api_version, kind), lenient=False))


def _files_in(folder: Path) -> list[Path]:
    found = [path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file()]
    shown = [path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)]
    if not shown:
        raise BadInput(f"{folder}: holds no {', '.join(SUFFIXES)} files")
    return sorted(shown)


def _unwrap(
    origin: str, place: str, document: bytes | msgspec.Raw, implied: _Kind, *, lenient: bool
) -> Iterator[Manifest]:
    """`lenient` passes over what is plainly no Kubernetes object, such as a chart's values."""
    try:
        head = msgspec.json.decode(document, type=_Kind | None)
    except msgspec.ValidationError as error:
        if lenient and " - at " not in str(error):
            return
        raise ValueError(f"{place}: not a Kubernetes object: {error}") from None
    if head is None or (head == _Kind() and len(document) <= len("{}")):
        return
    kind, api_version = head.kind or implied.kind, head.api_version or implied.api_version
    if lenient and not kind and not head.metadata:
        return
    if not kind or not api_version:
        raise ValueError(f"{place}: {'apiVersion' if kind else 'kind'} is missing")
    try:
        if kind.endswith("List") and head.items:
            of_items = _Kind(api_version, kind.removesuffix("List")) if kind != "List" else _Kind()
            items = msgspec.json.decode(head.items, type=list[msgspec.Raw] | None) or []
            for number, item in enumerate(items, 1):
                yield from _unwrap(origin, f"{place}, item {number}", item, of_items, lenient=False)
        elif kind in KNOWN and _is_same_group(api_version, KNOWN[kind].api_version):
            yield _manifest(origin, place, document, head, api_version, kind)
        elif meant := _misspelling(kind, api_version):
            raise ValueError(f"{place}: kind {kind!r} is unknown; did you mean {meant}?")
    except msgspec.ValidationError as error:
        raise ValueError(f"{place}: {kind}: {error}") from None


def _is_same_group(given: str, known: str) -> bool:
    """Other groups reuse names such as Cluster and Job. No group at all is a slip, not another kind."""
    return given.rpartition("/")[0] in (known.rpartition("/")[0], "", "extensions")


@lru_cache(maxsize=1024)
def _misspelling(kind: str, api_version: str) -> str:
    """Passing over a misspelt workload would let a check succeed without it."""
    known = [name for name, each in KNOWN.items() if each.api_version == api_version] + ["List"] * (
        api_version == "v1"
    )
    by_letters = {name.lower(): name for name in known}
    close = difflib.get_close_matches(unicodedata.normalize("NFKC", kind).lower(), by_letters, 1, 0.85)
    return by_letters[close[0]] if close and kind.removesuffix("List") not in ("", *known) else ""


def _manifest(
    origin: str, place: str, document: bytes | msgspec.Raw, head: _Kind, api_version: str, kind: str
) -> Manifest:
    names = msgspec.json.decode(head.metadata or b"null", type=_Names | None) or _Names()
    resource, name = KNOWN[kind], names.name or names.generate_name
    if not name:
        raise ValueError(f"{place}: {kind}: metadata.name is missing")
    is_running = bool(names.owner_references) or (kind == "Pod" and _has_whereabouts(head))
    namespace = "" if resource in CLUSTER_WIDE else names.namespace or ""
    manifest = Manifest(origin, resource, namespace, name, document, bool(names.uid), is_running)
    if api_version != resource.api_version:
        raise manifest.mistake(f"must be {resource.api_version}, not {api_version} - at `$.apiVersion`")
    return manifest


def _has_whereabouts(pod: _Kind) -> bool:
    parts = (
        msgspec.json.decode(each or b"null", type=_Whereabouts | None) for each in (pod.spec, pod.status)
    )
    return any(part and (part.node_name or part.phase) for part in parts)
