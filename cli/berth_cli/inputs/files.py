"""What `-f` names, as manifests. A kind that Berth does not know has no plural."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec

from berth_cli.inputs.documents import documents
from berth_cli.inputs.folders import contents
from berth_cli.inputs.kinds import KNOWN, is_cluster_wide
from berth_cli.inputs.manifest import BadInput, Manifest
from berth_cli.inputs.slips import LEVELS, slips_in
from berth_kube.model import Model, Resource
from berth_scheduler.workloads.kinds import is_custom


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


_decode_kind = msgspec.json.Decoder(_Kind | None).decode
_decode_names = msgspec.json.Decoder(_Names | None).decode
_decode_whereabouts = msgspec.json.Decoder(_Whereabouts | None).decode


def read_files(names: Iterable[str]) -> list[Manifest]:
    """Namespaces that the files leave out are left empty."""
    manifests: list[Manifest] = []
    for name in names:
        for origin, data, is_found in contents(name):
            try:
                for number, document in enumerate(documents(data), 1):
                    manifests += _unwrap(origin, f"document {number}", document, _Kind(), lenient=is_found)
            except ValueError as error:
                raise BadInput(f"{origin}: {error}") from None
            except RecursionError:
                raise BadInput(f"{origin}: nested too deeply") from None
    return manifests


def manifest_of(origin: str, found: bytes | msgspec.Raw, api_version: str, kind: str) -> Manifest:
    """An item of a server's list, which may not say its kind."""
    return next(_unwrap(origin, kind, found, _Kind(api_version, kind), lenient=False))


def _unwrap(
    origin: str, place: str, document: bytes | msgspec.Raw, implied: _Kind, *, lenient: bool
) -> Iterator[Manifest]:
    """`lenient` passes over what is plainly no Kubernetes object, such as a chart's values."""
    try:
        head = _decode_kind(document)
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
        elif kind == "List":
            raise ValueError(f"{place}: List: items is missing")
        elif kind in KNOWN and _is_same_group(api_version, KNOWN[kind].api_version):
            yield _manifest(origin, place, document, head, KNOWN[kind], api_version)
        elif api_version.startswith("kustomize.config.k8s.io/"):
            raise ValueError(f"{place}: is a kustomization; give its folder, so that it is rendered")
        elif meant := _misspelling(kind, api_version):
            raise ValueError(f"{place}: kind {kind!r} is unknown; did you mean {meant}?")
        else:
            yield _manifest(origin, place, document, head, Resource(api_version, kind, ""), api_version)
    except msgspec.ValidationError as error:
        raise ValueError(f"{place}: {kind}: {error}") from None


@lru_cache(maxsize=1024)
def _is_same_group(given: str, known: str) -> bool:
    """Other groups reuse names such as Cluster and Job, but each has a dot, and is unlike ours."""
    group, ours = given.rpartition("/")[0], known.rpartition("/")[0]
    return "." not in group or difflib.SequenceMatcher(None, group, ours).ratio() > 0.85


@lru_cache(maxsize=1024)
def _misspelling(kind: str, api_version: str) -> str:
    """Passing over a misspelt workload would let a check succeed without it."""
    known = [name for name, each in KNOWN.items() if each.api_version == api_version] + ["List"] * (
        api_version == "v1"
    )
    letters = unicodedata.normalize("NFKC", kind).strip().lower()
    by_letters = {name.lower(): name for name in known if abs(len(name) - len(letters)) < 3}
    close = difflib.get_close_matches(letters, by_letters, 1, 0.85)
    return by_letters[close[0]] if close and kind.removesuffix("List") not in ("", *known) else ""


def _manifest(
    origin: str, place: str, document: bytes | msgspec.Raw, head: _Kind, resource: Resource, api_version: str
) -> Manifest:
    names = _decode_names(head.metadata or b"null") or _Names()
    kind, name = resource.kind, names.name or names.generate_name or ""
    if not name and resource.plural:
        raise ValueError(f"{place}: {kind}: metadata.name is missing")
    is_running = bool(names.owner_references) or (kind == "Pod" and _has_whereabouts(head))
    namespace = "" if is_cluster_wide(resource) else names.namespace or ""
    manifest = Manifest(origin, resource, namespace, name, document, bool(names.uid), is_running)
    if api_version != resource.api_version:
        raise manifest.mistake(f"must be {resource.api_version}, not {api_version} - at `$.apiVersion`")
    return manifest if manifest.is_saved or is_running else _checked(manifest)


def _checked(manifest: Manifest) -> Manifest:
    """One that a person wrote, as the server would get it."""
    kind = manifest.resource
    if kind.kind not in LEVELS or is_custom(kind.api_version):
        return manifest
    content = manifest.content()
    for slip in slips_in(content, kind.kind):
        raise manifest.mistake(slip)
    return manifest._replace(json=msgspec.json.encode(content))


def _has_whereabouts(pod: _Kind) -> bool:
    parts = (_decode_whereabouts(each or b"null") for each in (pod.spec, pod.status))
    return any(part and (part.node_name or part.phase) for part in parts)
