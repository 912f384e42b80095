"""`berth capacity`: how many replicas fit in one cluster. After DaemonSets, each is counted alone."""

from berth_cli.inputs.manifest import title_of
from berth_cli.inputs.member import MemberSnapshot
from berth_cli.inputs.proposal import Proposal
from berth_cli.inputs.templates import ResourceTemplate
from berth_cli.needs import (
    Need,
    is_cron_job,
    is_daemon_set,
    need_of,
    pending_now,
    shortfall,
    start_daemons,
    stuck_rollout,
)
from berth_cli.report import (
    NodesLost,
    NotJudged,
    Report,
    Verdict,
    nodes_lost,
    say_caveats,
    say_losses,
    verdict_of,
)
from berth_cli.terminal import BOLD, GREEN, RED, YELLOW, Text, bar, counted, say, table
from berth_contract.demand import Question
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.workloads.pods import Workloads
from berth_scheduler.workloads.variants import Pods

_COLOURS = {Verdict.FITS: GREEN, Verdict.NOT_JUDGED: YELLOW, Verdict.DOES_NOT_FIT: RED}


class Count(Report):
    namespace: str
    workload: str
    verdict: Verdict
    fits: bool
    replicas: int
    #: Its pods that are on nodes already, and how many more would be.
    running: int
    room: int
    limit: str
    remedy: str
    #: How many of `replicas` would not run.
    short: int = 0
    nodes_lost: list[NodesLost] = []


class Capacity(Report):
    verdict: Verdict
    fits: bool
    nodes: int
    workloads: list[Count]
    not_judged: list[NotJudged] = []
    notes: list[str] = []


def capacity(
    proposal: Proposal, member: MemberSnapshot, plugins: tuple[str, ...], notes: list[str]
) -> Capacity:
    templates, cluster = proposal.defined.templates, Cluster("", admission_plugins=plugins)
    by_identity = {identity: each.workload for identity, each in templates.items() if each.workload}
    workloads = Workloads(by_identity, {"": cluster}, claims=proposal.defined.claims)
    least = {each.target: each.least for each in proposal.autoscalers}
    counts, not_judged = dict[str, Count](), proposal.not_judged + _for_a_fleet(proposal)
    member.tick(0)
    for identity, template in sorted(
        templates.items(), key=lambda each: not is_daemon_set(each[1].reference)
    ):
        named = template.reference
        binding = Binding(namespace=named.namespace, name=identity, resource=named)
        pods = workloads.at(binding, "")
        need = need_of(binding, pods, 0)
        if template.replicas is None and len(need.demand.parts) == 1:
            need = need._replace(wanted=member.running(identity) or 1)
        need = need._replace(wanted=0 if pods.suspended else max(need.wanted, least.get(identity, 0)))
        counts[identity], doubts = _count(template, pods, need, member)
        if counts[identity].verdict is Verdict.NOT_JUDGED:
            not_judged += [
                NotJudged(title_of(named.kind, named.namespace, named.name), each) for each in doubts
            ]
    verdict = verdict_of(fails=any(each.short for each in counts.values()), doubts=not_judged)
    in_order = [counts[identity] for identity in templates]
    return Capacity(verdict, verdict is Verdict.FITS, member.node_count, in_order, not_judged, notes)


def show(found: Capacity) -> None:
    most = max((each.room for each in found.workloads), default=0)
    table(
        ("NAMESPACE", "WORKLOAD", "REPLICAS", "RUNNING", "ROOM", "LIMITED BY"),
        [
            (
                each.namespace,
                Text(each.workload, BOLD),
                str(each.replicas),
                str(each.running or ""),
                Text(f"{bar(each.room, most)} {each.room}", _COLOURS[each.verdict]),
                each.limit,
            )
            for each in found.workloads
        ],
    )
    say_losses({each.workload: each.nodes_lost for each in found.workloads})
    say_caveats(found.not_judged, found.notes)
    for each in found.workloads:
        if each.short:
            say(Text(f"{each.workload} is {counted(each.short, 'replica')} short", RED), f": {each.remedy}.")
    if found.fits:
        subject = "Each" if len(found.workloads) > 1 else "It"
        say(Text(f"{subject} fits in this cluster of {counted(found.nodes, 'node')}.", GREEN))
    elif found.verdict is Verdict.NOT_JUDGED:
        say(Text("Nothing is known to be short, but not all was judged.", YELLOW))


def _count(
    template: ResourceTemplate, pods: Pods, need: Need, member: MemberSnapshot
) -> tuple[Count, tuple[str, ...]]:
    named, identity, losses = template.reference, template.reference.identity, list[NodesLost]()
    if is_daemon_set(named):
        wanted, (short, limit, _, doubts) = start_daemons(member, identity, need.demand, pods.not_judged)
        running, room = 0, wanted - short
        limit = limit if short else limit._replace(cause="one on each node")
    else:
        wanted, size = need.wanted, sum(part.replicas for part in need.demand.parts) or 1
        running = 0 if is_cron_job(named) else member.running(identity) // size
        estimate = member.estimate(Question(need.demand, identity, running))
        answer, limit, losses = estimate.room(), estimate.limit(), nodes_lost(estimate.losses())
        room, short = answer.free, shortfall(wanted, running, answer)
        doubts = (pods.not_judged + answer.not_judged) * bool(wanted)
        if member.runs_another_template(identity, need.demand):
            if not short and (stuck := stuck_rollout(member, template, need)):
                short, limit = 1, stuck
        elif troubles := member.pending(identity) if wanted else []:
            doubts += (pending_now(len(troubles), troubles[0].cause),)
    verdict = verdict_of(fails=short, doubts=doubts)
    names = named.namespace, title_of(named.kind, "", named.name)
    return Count(
        *names, verdict, verdict is Verdict.FITS, wanted, running, room, *limit, short, losses
    ), doubts


def _for_a_fleet(proposal: Proposal) -> list[NotJudged]:
    titles = [each.manifest.title for each in proposal.federated_quotas]
    for key in proposal.defined.overrides:
        namespace, _, name = key.rpartition("/")
        titles.append(title_of("OverridePolicy" if namespace else "ClusterOverridePolicy", namespace, name))
    return [NotJudged(each, "it depends on which cluster this is; use berth plan") for each in titles]
