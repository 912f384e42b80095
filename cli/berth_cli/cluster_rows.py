"""The row that `berth explain` gives each cluster: what runs there, and what more could."""

from collections.abc import Sequence

from berth_cli.affected import Affected
from berth_cli.inputs.manifest import title_of
from berth_cli.needs import is_daemon_set
from berth_cli.rehearsal import Rehearsal
from berth_cli.report import (
    NodesLost,
    Report,
    nodes_lost,
)
from berth_cli.running import running_in
from berth_cli.terminal import BOLD, DIM, GREEN, RED, Text, bar, say
from berth_scheduler.api.binding import Binding, Target
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.placement.model import Candidate, Request, Trial
from berth_scheduler.placement.wording import listing

LEFT = "which it has left"


class ClusterRow(Report):
    cluster: str
    has: int | None = None
    gets: int | None = None
    #: Of those that it has, with the member's own reason why any are Pending.
    ready: int | None = None
    pending: int | None = None
    pending_reason: str | None = None
    not_ready: str | None = None
    #: By workload, the replicas for which room is held here.
    reserved: dict[str, int] = {}
    #: The filter, and its reason.
    rejected_by: str | None = None
    rejection: str | None = None
    score: int | None = None
    #: How many more fit, and how many more again on nodes that an autoscaler could add.
    room: int | None = None
    elastic_room: int | None = None
    limit: str | None = None
    source: str | None = None
    nodes_lost: list[NodesLost] = []


def say_what_runs(rows: list[ClusterRow]) -> None:
    lines = [Text(row.not_ready, RED) for row in rows if row.not_ready]
    lines += [Text(f"Pending in {row.cluster}: {row.pending_reason}", RED) for row in rows if row.pending]
    for row in rows:
        if holders := [f"{count} of {name}" for name, count in row.reserved.items()]:
            lines.append(Text(f"Room in {row.cluster} is reserved for {listing(holders)}"))
    if lines:
        say()
    for line in lines:
        say(line)


def stay_pending(rows: list[ClusterRow]) -> dict[str, int]:
    """A scale-down takes Pending pods first."""
    counts = {
        row.cluster: row.pending - max(0, (row.has or 0) - row.gets)
        for row in rows
        if row.pending and row.gets is not None
    }
    return {name: count for name, count in counts.items() if count > 0}


def rows_of(
    affected: Affected,
    request: Request,
    targets: tuple[Target, ...],
    trials: Sequence[Trial],
    shown: Trial | None,
    rehearsal: Rehearsal,
) -> list[ClusterRow]:
    binding, snapshot, clusters = request.binding, rehearsal.snapshot, rehearsal.world.clusters
    candidates = {each.name: each for each in shown.candidates} if shown else {}
    gets, rows = {each.name: each.replicas for each in targets}, []
    for name in candidates | dict(sorted(clusters.items())) if shown else ():
        cluster = clusters.get(name) or candidates[name].cluster
        rows.append(row := _row(binding, cluster, candidates.get(name), shown, rehearsal))
        row.has, row.gets = affected.placed.get(name), gets.get(name)
        if row.rejected_by == "ClusterAffinity":
            row.rejection = _other_affinity(request, cluster, trials) or row.rejection
        if row.rejection is None or row.has is not None:
            row.not_ready = snapshot.why_not_ready(name) or None
        if affected.before and row.has is not None:
            now = running_in(Target(name, row.has), affected.before, snapshot)
            row.ready, row.pending, row.pending_reason = now.ready, now.pending or None, now.cause or None
        if row.room is not None:
            holders = sorted(rehearsal.holders(name).items(), key=lambda each: (-each[1], each[0]))
            others = [
                (each.split("/", 3)[1:], count)
                for each, count in holders
                if each != binding.resource.identity
            ]
            row.reserved = {title_of(*names): count for names, count in others}
    return rows


def _other_affinity(request: Request, cluster: Cluster, trials: Sequence[Trial]) -> str:
    """A cluster of another of the policy's affinities is not at fault for being outside this one."""
    term = next(
        (each for each in request.placement.cluster_affinities if each.tier(cluster) is not None), None
    )
    if term is None:
        return ""
    was_tried = any(each.affinity == term for each in trials)
    is_earlier = any(
        term in request.placement.terms[: request.placement.terms.index(each.affinity)] for each in trials
    )
    state = "which will not do" if was_tried else LEFT if is_earlier else "a fallback"
    return f"in affinity {term.affinity_name}, {state}"


def _row(
    binding: Binding,
    cluster: Cluster,
    candidate: Candidate | None,
    trial: Trial | None,
    rehearsal: Rehearsal,
) -> ClusterRow:
    if candidate is None:
        plugin, why = trial.rejected[cluster.name] if trial else ("", "")
        return ClusterRow(cluster.name, rejected_by=plugin or None, rejection=why)
    if not rehearsal.workloads.variants(binding).has_pods or is_daemon_set(binding.resource):
        return ClusterRow(cluster.name, score=candidate.score)
    measure = rehearsal.measure(binding, cluster)
    is_frozen = candidate.frozen and candidate.limit == candidate.frozen
    return ClusterRow(
        cluster.name,
        score=candidate.score,
        room=0 if is_frozen else measure.room.free,
        elastic_room=measure.room.elastic or None,
        limit=candidate.frozen if is_frozen else cluster.pools_fault or measure.limit.cause,
        source=measure.source,
        nodes_lost=nodes_lost(measure.losses),
    )


def cells_of(row: ClusterRow, most: int, *, counts: bool) -> list[Text | str]:
    has, gets = ("-" if each is None else str(each) if counts else "yes" for each in (row.has, row.gets))
    placed: list[Text | str] = [
        row.cluster,
        has,
        "" if row.ready is None else str(row.ready),
        Text(str(row.pending or ""), RED),
        Text(gets, BOLD if gets != has else ""),
    ]
    if row.rejection is not None:
        return [*placed, "-", "-", Text(f"{row.rejected_by or 'left out'}: {row.rejection}", DIM), ""]
    if row.room is None:
        return [*placed, str(row.score), "", "", ""]
    room = f"{bar(row.room, most)} {row.room}" + (f" +{row.elastic_room} elastic" if row.elastic_room else "")
    return [
        *placed,
        str(row.score),
        Text(room, GREEN if row.room else RED),
        row.limit or "",
        row.source or "",
    ]
