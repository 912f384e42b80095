"""Keeps a Member current from its cluster's API server, and knows when it no longer is."""

from typing import Any

import grpc

from berth_estimator.fitting.member import Member
from berth_estimator.fitting.sources import sources
from berth_kube import kinds
from berth_kube.client import Client
from berth_kube.informer import Informer


class Refused(Exception):
    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


class Caches:
    def __init__(self, client: Client, cluster: str, max_age: float, *, quotas: bool) -> None:
        self.member = Member()
        self.member.headroom.enabled = True
        #: Rise with every change, and with those to nodes, so that a watcher can tell if it need look again.
        self.changes = self.node_changes = 0
        self.informers: dict[str, Informer[Any]] = {}
        self._cluster = cluster
        self._max_age = max_age
        for resource, model, shrink, apply, optional in sources(self.member):
            if quotas or resource != kinds.QUOTAS:
                self.informers[resource.kind] = informer = Informer(
                    client, resource, model, shrink, optional=optional
                )
                informer.handlers += [apply, self._node_changed if resource == kinds.NODES else self._changed]

    def why_not_ready(self) -> str:
        for kind in ("Node", "Pod"):
            informer = self.informers[kind]
            if not informer.synced.is_set():
                return f"still listing {informer.resource.plural}"
            if informer.age > self._max_age:
                return f"cut off from cluster {self._cluster} for over {self._max_age:g}s"
        return ""

    def current(self, cluster: str) -> Member:
        """The member, if it is the one that the caller means and our picture of it is fresh."""
        if cluster != self._cluster:
            raise ValueError(f"this estimator serves cluster {self._cluster!r}, not {cluster[:64]!r}")
        if problem := self.why_not_ready():
            raise Refused(grpc.StatusCode.UNAVAILABLE, problem)
        self.member.quotas.knows_limit_ranges = self.informers["LimitRange"].readable
        return self.member

    def _changed(self, *_: object) -> None:
        self.changes += 1

    def _node_changed(self, *_: object) -> None:
        self.changes += 1
        self.node_changes += 1
