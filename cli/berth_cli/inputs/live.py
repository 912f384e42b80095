"""Reads a control plane and its members with nothing but a kubeconfig, and nothing but GET."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from typing import Any

import msgspec

from berth_cli.inputs.files import manifest_of
from berth_cli.inputs.kinds import BINDINGS, MEMBER_KINDS, is_cluster_wide
from berth_cli.inputs.manifest import BadInput, Manifest, Unreachable
from berth_cli.inputs.member import MemberSnapshot
from berth_cli.inputs.snapshot import Snapshot
from berth_cli.terminal import progress
from berth_estimator.cluster.source import Source
from berth_kube.client import ApiError, Client
from berth_kube.credentials import CredentialsError, Kubeconfig
from berth_kube.json_lists import list_pages
from berth_kube.model import Model, Resource
from berth_scheduler.api.cluster import CLUSTERS, unreadable_cluster
from berth_scheduler.placement.wording import listing

MEMBERS_AT_ONCE = 16
#: In one member. Each takes a connection, whose handshake costs more than most lists.
KINDS_AT_ONCE = 2
_CONTROL_PLANE = "the control plane"


class _Served(Model, frozen=True):
    name: str
    kind: str


class _Discovery(Model, frozen=True):
    resources: tuple[_Served, ...] = ()


class Server:
    def __init__(self, client: Client, kubeconfig: Kubeconfig, from_cache: bool) -> None:
        """`from_cache` takes a quarter of the servers' time, and may be a moment old."""
        self._from_cache = from_cache
        self.namespace = client.credentials.namespace
        self.address = client.credentials.server
        self._client = client
        self._kubeconfig = kubeconfig

    async def is_karmada(self) -> bool:
        try:
            return bool(await self._served(CLUSTERS.api_version, CLUSTERS.kind))
        except ApiError:
            return False

    async def clusters(self) -> Snapshot:
        snapshot = Snapshot()
        try:
            await self._add(CLUSTERS, "", snapshot)
        except ApiError as error:
            if error.status != 404:
                raise
            raise BadInput(
                f"{self.address} is not a Karmada control plane. "
                "Choose one with --context, or give files of Clusters with -f"
            ) from None
        return snapshot

    async def add_kinds(self, snapshot: Snapshot, kinds: Iterable[Resource], namespace: str) -> None:
        """One with no plural is looked up first. Whoever may see only `namespace` gets that much."""

        async def read(kind: Resource) -> None:
            for scope in ("",) if is_cluster_wide(kind) else ("", namespace):
                try:
                    if served := kind if kind.plural else await self._served(kind.api_version, kind.kind):
                        await self._add(served, scope, snapshot)
                except ApiError as error:
                    if error.status == 404:
                        return
                    if error.status != 403:
                        raise
                else:
                    if scope and kind in BINDINGS:
                        snapshot.notes.append(f"Only the bindings of namespace {scope} could be read.")
                    return
            snapshot.withheld.add(kind.plural or kind.kind)

        await together(map(read, kinds))

    async def add_members(
        self,
        snapshot: Snapshot,
        names: Iterable[str],
        contexts: Mapping[str, str],
        kinds: Collection[Resource] = MEMBER_KINDS,
    ) -> None:
        """A member that cannot be read is left to its status summary, with a note."""
        turn = asyncio.Semaphore(MEMBERS_AT_ONCE)

        async def add(name: str) -> None:
            async with turn:
                if name in contexts:
                    async with connect(
                        replace(self._kubeconfig, context=contexts[name]), self._from_cache
                    ) as direct:
                        source = f"context {contexts[name]}"
                        snapshot.members[name] = await direct.member(name, source, snapshot, kinds)
                elif snapshot.why_not_ready(name):  # the proxy would only keep us waiting
                    snapshot.unread.add(name)
                else:
                    await through_the_proxy(name)

        async def through_the_proxy(name: str) -> None:
            try:
                proxy = CLUSTERS.path(name=name) + "/proxy"
                snapshot.members[name] = await self.member(name, "cluster proxy", snapshot, kinds, proxy)
            except ApiError as error:
                snapshot.unread.add(name)
                snapshot.notes.append(
                    f"Cannot read {name} through the cluster proxy: {error}. Try --member-context."
                )

        await together(map(add, names))

    async def member(
        self,
        name: str,
        source: str,
        snapshot: Snapshot,
        kinds: Collection[Resource] = MEMBER_KINDS,
        prefix: str = "",
    ) -> MemberSnapshot:
        member, forbidden = MemberSnapshot(source), list[str]()
        turn = asyncio.Semaphore(KINDS_AT_ONCE)

        async def read(each: Source[Any]) -> None:
            path = prefix + each.resource.path()
            try:
                async with turn:
                    await self._each(each.resource, name, path, member.add, snapshot, each.field_selector)
                each.readable = True
            except ApiError as error:
                if not each.optional or error.status not in (403, 404):
                    raise
                each.readable = False
                forbidden.extend([each.resource.plural] * (error.status == 403))

        await together(read(each) for each in member.sources if each.resource in kinds)
        if forbidden:
            snapshot.notes.append(f"The {listing(sorted(forbidden), 20)} of {name} could not be read.")
        return member

    async def _add(self, kind: Resource, namespace: str, snapshot: Snapshot) -> None:
        def add(manifest: Manifest) -> None:
            if kind not in BINDINGS:  # they are too many to read twice
                manifest = manifest_of(manifest.origin, manifest.json, kind.api_version, kind.kind)
            try:
                snapshot.add(manifest)
            except BadInput as error:
                if kind == CLUSTERS:
                    snapshot.clusters[manifest.name] = unreadable_cluster(manifest.name, None, str(error))
                raise

        await self._each(kind, _CONTROL_PLANE, kind.path(namespace), add, snapshot)

    async def _each(
        self,
        kind: Resource,
        origin: str,
        path: str,
        add: Callable[[Manifest], None],
        snapshot: Snapshot,
        field_selector: str = "",
    ) -> None:
        query = {"fieldSelector": field_selector} if field_selector else {}

        async def read(from_cache: bool) -> None:
            count, faults = 0, []
            async with aclosing(list_pages(self._client, path, from_cache=from_cache, **query)) as pages:
                async for page, _ in pages:
                    for found in page:
                        try:
                            add(Manifest(origin, kind, "", "", found, is_saved=True))
                        except BadInput as error:
                            faults.append(str(error))
                    count += len(page)
                    progress(f"Reading {origin}: {count:,} {kind.plural}")
            snapshot.unreadable += faults

        try:
            await read(self._from_cache)
        except ApiError as error:
            if not self._from_cache or error.status not in (400, 410):
                raise
            await read(False)  # it cannot continue a list from its cache

    async def _served(self, api_version: str, kind: str) -> Resource | None:
        found = msgspec.json.decode(
            await self._client.request("GET", f"/apis/{api_version}"), type=_Discovery
        )
        plurals = [each.name for each in found.resources if each.kind == kind and "/" not in each.name]
        return Resource(api_version, kind, plurals[0]) if plurals else None


async def together(work: Iterable[Awaitable[None]]) -> None:
    """The first failure stops the rest, and is raised as it is."""
    tasks = list(map(asyncio.ensure_future, work))
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@asynccontextmanager
async def connect(kubeconfig: Kubeconfig, from_cache: bool) -> AsyncIterator[Server]:
    try:
        async with Client(kubeconfig, "berth") as client:
            yield Server(client, kubeconfig, from_cache)
    except (ApiError, CredentialsError) as error:
        where = f"context {kubeconfig.context}: " if kubeconfig.context else ""
        raise Unreachable(f"{where}{error}") from None
