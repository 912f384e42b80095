"""Reads a control plane and its members with nothing but a kubeconfig, and nothing but GET."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace

from berth_cli.inputs.files import manifest_of
from berth_cli.inputs.kinds import BINDINGS, CLUSTER_WIDE, POLICY_KINDS
from berth_cli.inputs.manifest import BadInput, Manifest, Unreachable
from berth_cli.inputs.snapshot import MemberSnapshot, Snapshot
from berth_cli.terminal import progress
from berth_kube.client import ApiError, Client
from berth_kube.credentials import CredentialsError, Kubeconfig
from berth_kube.informer import list_pages
from berth_kube.model import Resource
from berth_scheduler.api.cluster import CLUSTERS, unreadable_cluster
from berth_scheduler.workloads.kinds import COUNTED

MEMBERS_AT_ONCE = 8


class Server:
    def __init__(self, client: Client, kubeconfig: Kubeconfig) -> None:
        self.namespace = client.credentials.namespace
        self._client = client
        self._kubeconfig = kubeconfig

    async def control_plane(self, namespace: str) -> Snapshot:
        snapshot = Snapshot()

        def add(manifest: Manifest) -> None:
            try:
                snapshot.add(manifest)
            except BadInput as error:
                snapshot.notes.append(f"Cannot read {error}.")
                if manifest.resource == CLUSTERS:
                    snapshot.clusters[manifest.name] = unreadable_cluster(manifest.name, None, str(error))

        async def read(kind: Resource) -> None:
            """Someone who may see only their own namespace still gets an answer."""
            for scope in ("",) if kind in CLUSTER_WIDE else ("", namespace):
                try:
                    await self._each(kind, "the control plane", "", scope, add)
                except ApiError as error:
                    if error.status not in (403, 404):
                        raise
                else:
                    if scope and kind in BINDINGS:
                        snapshot.notes.append(f"Only the reservations of namespace {scope} could be read.")
                    return
            snapshot.notes.append(f"The control plane's {kind.plural} could not be read.")

        try:
            await self._each(CLUSTERS, "the control plane", "", "", add)
        except ApiError as error:
            if error.status != 404:
                raise
            raise BadInput(
                f"{self._client.credentials.server} is not a Karmada control plane. "
                "Choose one with --context, or give files of Clusters with -f"
            ) from None
        await asyncio.gather(*map(read, (*BINDINGS, *POLICY_KINDS, *COUNTED)))
        return snapshot

    async def add_members(
        self, snapshot: Snapshot, names: Iterable[str], contexts: Mapping[str, str]
    ) -> None:
        """A member that cannot be read is left to its status summary, with a note."""
        turn = asyncio.Semaphore(MEMBERS_AT_ONCE)

        async def add(name: str) -> None:
            async with turn:
                if name in contexts:
                    async with connect(replace(self._kubeconfig, context=contexts[name])) as direct:
                        snapshot.members[name] = await direct.member(
                            name, f"context {contexts[name]}", snapshot.notes
                        )
                    return
                try:
                    proxy = CLUSTERS.path(name=name) + "/proxy"
                    snapshot.members[name] = await self.member(name, "cluster proxy", snapshot.notes, proxy)
                except ApiError as error:
                    snapshot.notes.append(
                        f"Cannot read {name} through the cluster proxy: {error}. Try --member-context."
                    )

        await asyncio.gather(*map(add, names))

    async def member(self, name: str, source: str, notes: list[str], prefix: str = "") -> MemberSnapshot:
        member = MemberSnapshot(source)

        def add(manifest: Manifest) -> None:
            try:
                member.add(manifest)
            except BadInput as error:
                notes.append(f"Cannot read {error}.")

        for each in member.sources:
            try:
                await self._each(each.resource, name, prefix, "", add)
                each.readable = True
            except ApiError as error:
                if not each.optional or error.status not in (403, 404):
                    raise
                notes.append(f"The {each.resource.plural} of {name} could not be read, and do not count.")
                each.readable = False
        return member

    async def _each(
        self, kind: Resource, origin: str, prefix: str, namespace: str, add: Callable[[Manifest], None]
    ) -> None:
        count = 0
        async with aclosing(list_pages(self._client, prefix + kind.path(namespace))) as pages:
            async for page, _ in pages:
                for found in page:
                    add(manifest_of(origin, found, kind.api_version, kind.kind))
                count += len(page)
                progress(f"Reading {origin}: {count:,} {kind.plural}")


@asynccontextmanager
async def connect(kubeconfig: Kubeconfig) -> AsyncIterator[Server]:
    try:
        async with Client(kubeconfig, "berth") as client:
            yield Server(client, kubeconfig)
    except (ApiError, CredentialsError) as error:
        where = f"context {kubeconfig.context}: " if kubeconfig.context else ""
        raise Unreachable(f"{where}{error}") from None
