"""One binding's pods, as each cluster will get them."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from berth_contract.demand import Demand, Part, decode_demand
from berth_kube import kinds
from berth_kube.model import ObjectReference, Resource, object_key
from berth_kube.pods import PodTemplate
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import Cluster
from berth_scheduler.api.override import OVERRIDE_KINDS
from berth_scheduler.workloads.kinds import is_custom, kind_of
from berth_scheduler.workloads.overrides import Overridden, Overrides, Rules
from berth_scheduler.workloads.patching import Patched
from berth_scheduler.workloads.requirements import declared, demand_of, requirements_of, says_more
from berth_scheduler.workloads.templates import Workload, read_claim, read_templates

_decode = msgspec.json.Decoder(Demand).decode


class Pods(NamedTuple):
    """One replica, one set of components or, where Karmada counts no replicas, one copy of the object."""

    encoded: bytes
    #: The same in Karmada's terms, for summaries and stock estimators.
    declared: Demand
    suspended: bool = False
    #: Why the cluster will not be given them.
    fault: str = ""
    not_judged: tuple[str, ...] = ()
    #: The claims that they name.
    claim_names: tuple[str, ...] = ()

    @property
    def demand(self) -> Demand:
        """For Berth's estimator. Raises ValueError past its limits."""
        return decode_demand(self.encoded)

    def unsure_of(self, *causes: str) -> "Pods":
        return self._replace(not_judged=self.not_judged + causes) if causes else self


class Sources(NamedTuple):
    overrides: Overrides
    claims: Mapping[str, bytes]
    withheld: Collection[Resource]


class Variants:
    """Raises ValueError if the binding's own requirements cannot be read."""

    def __init__(self, binding: Binding, workload: Workload | None, sources: Sources) -> None:
        self.binding, self.workload, self._sources = binding, workload, sources
        self._is_custom = is_custom(binding.resource.api_version)
        self._declared = declared(binding)
        self._claims: dict[str, tuple[bytes | None, Overridden | None]] = {}
        self._with_claims: dict[tuple[Pods, tuple[Rules | None, ...]], Pods] = {}
        self._overridden: Overridden | None = None
        self._unread_overrides = _unread_overrides(sources)
        self._as_written = self._read()
        if self._uses_template and sources.overrides and workload and workload.packed:
            overridden = Overridden(sources.overrides, binding.resource, workload.packed)
            self._overridden = overridden if overridden.has_rules else None
        self._by_rules: dict[Rules, Pods] = {(): self._as_written}

    @property
    def has_pods(self) -> bool:
        """Whether anything is known of them."""
        return self.binding.is_workload or (self._uses_template and bool(self._as_written.declared.shapes))

    def at(self, cluster: Cluster) -> Pods:
        pods = self._as_written
        if self._overridden:
            rules = self._overridden.rules(cluster)
            if rules not in self._by_rules:
                self._by_rules[rules] = self._after(self._overridden.under(rules), rules)
            pods = self._by_rules[rules]
        if pods.claim_names:
            pods = self._claiming(pods, cluster)
        if cluster.admission_plugins:
            pods = pods._replace(encoded=_admitted_by(pods.encoded, cluster.admission_plugins))
        return pods

    def differs_from(self, other: "Variants", cluster: Cluster) -> bool:
        is_alike = self.workload is other.workload and self._rules(cluster) == other._rules(cluster)
        if is_alike and not self._as_written.claim_names:
            return False
        mine, theirs = self.at(cluster), other.at(cluster)
        return (mine.encoded, mine.suspended, mine.fault) != (theirs.encoded, theirs.suspended, theirs.fault)

    def is_current(self, binding: Binding, workload: Workload | None) -> bool:
        known, claims = self.binding, self._sources.claims
        return (
            workload is self.workload
            and (binding is known or _says(binding) == _says(known))
            and self._unread_overrides == _unread_overrides(self._sources)
            and all(claims.get(key) is packed for key, (packed, _) in self._claims.items())
        )

    def _rules(self, cluster: Cluster) -> Rules:
        return self._overridden.rules(cluster) if self._overridden else ()

    def _read(self) -> Pods:
        binding, workload, named = self.binding, self.workload, self.binding.resource
        self._uses_template = False
        stated = Pods(self._declared.encoded, self._declared, bool(workload and workload.suspended))
        if not workload or not workload.demand:
            is_expected = binding.is_workload or kind_of(named.api_version, named.kind)
            why = "was not found" if workload else "was not read"
            return stated.unsure_of(f"the pod template, which {why}") if is_expected else stated
        pods = self._pods_of(workload)
        if pods is None or (self._is_custom and self._is_outdone(pods)):
            return stated.unsure_of("the pod templates, which disagree with the binding")
        self._uses_template = True
        return pods.unsure_of(*[f"{kind.plural}, which could not be read" for kind in self._unread_overrides])

    def _pods_of(self, workload: Workload) -> Pods | None:
        """With a part for each of `declared`'s. None if the binding counts other templates."""
        binding, encoded, stated = self.binding, workload.demand, self._declared
        if not binding.is_workload:
            counted = list(zip(workload.counts, _templates(encoded), strict=True))
            try:
                stated = demand_of(
                    stated.namespace, [Part(n, requirements=requirements_of(each)) for n, each in counted]
                )
            except ValueError:
                return None
            encoded = _resized(encoded, list(enumerate(workload.counts)))
        elif workload.components or binding.moves_whole:
            names = [each.name.lower() for each in binding.components]
            if len(set(names)) < len(names) or sorted(names) != sorted(workload.components):
                return None
            places = map(workload.components.index, names)
            encoded = _resized(encoded, list(zip(places, [p.replicas for p in stated.parts], strict=True)))
        return Pods(encoded, stated, workload.suspended, "", workload.not_judged, workload.claim_names)

    def _is_outdone(self, pods: Pods) -> bool:
        pairs = zip(pods.declared.parts, _templates(pods.encoded), strict=True)
        try:
            return any(says_more(part.requirements, template) for part, template in pairs)
        except ValueError:
            return True

    def _after(self, patched: Patched, rules: Rules) -> Pods:
        before = self._as_written
        if patched.fault:
            return before._replace(fault=patched.fault)
        try:
            workload = read_templates(self.binding.resource, patched.document)
            pods = self._pods_of(workload) if workload.demand else None
            if pods and pods.encoded != before.encoded and self.binding.is_workload:
                pods = pods._replace(declared=self._redeclared(pods.encoded))
        except RecursionError:
            pods = None
        except ValueError as error:
            if not self._is_custom:
                return before._replace(fault=f"after {rules[-1].source}, the template is invalid: {error}")
            pods = None
        if pods is None:
            stated = Pods(self._declared.encoded, self._declared, before.suspended)
            return stated.unsure_of(f"the pod templates that {rules[-1].source} leaves")
        return pods._replace(
            not_judged=tuple(dict.fromkeys(before.not_judged + pods.not_judged + patched.not_judged))
        )

    def _redeclared(self, encoded: bytes) -> Demand:
        """The binding's own figures stand, except where an override changes them."""
        stated, parts = self._declared, []
        templates = _templates(self._as_written.encoded), _templates(encoded)
        for part, old, new in zip(stated.parts, *templates, strict=True):
            needs = requirements_of(new)
            parts.append(part if needs == requirements_of(old) else replace(part, requirements=needs))
        return demand_of(stated.namespace, parts)

    def _claiming(self, pods: Pods, cluster: Cluster) -> Pods:
        """With the control plane's claims of those names, which have overrides of their own."""
        if kinds.CLAIMS in self._sources.withheld:
            return pods.unsure_of("the control plane's claims, which could not be read")
        found = [self._claim(name) for name in pods.claim_names]
        key = pods, tuple([each.rules(cluster) if each else None for each in found])
        if key not in self._with_claims:
            self._with_claims[key] = self._given(
                pods, [each.under(each.rules(cluster)) for each in found if each]
            )
        return self._with_claims[key]

    def _given(self, pods: Pods, claims: list[Patched]) -> Pods:
        pods = pods.unsure_of(*[cause for each in claims for cause in each.not_judged])
        # A member that has the claim already can run the pods, so neither of these is a fault.
        if fault := next((each.fault for each in claims if each.fault), ""):
            return pods.unsure_of(f"a claim, since {fault}")
        try:
            coming = tuple([read_claim(each.document) for each in claims])
        except (ValueError, RecursionError):
            return pods.unsure_of("a claim that an override leaves invalid")
        if self._is_custom and len(claims) < len(pods.claim_names):
            return pods.unsure_of("claims that an operator may create")
        return pods._replace(encoded=msgspec.json.encode(replace(_decode(pods.encoded), claims=coming)))

    def _claim(self, name: str) -> Overridden | None:
        namespace = self.binding.resource.namespace
        key = object_key(namespace, name)
        if key not in self._claims:
            named = ObjectReference(kinds.CLAIMS.api_version, kinds.CLAIMS.kind, namespace, name)
            packed = self._sources.claims.get(key)
            self._claims[key] = packed, Overridden(self._sources.overrides, named, packed) if packed else None
        return self._claims[key][1]


def _unread_overrides(sources: Sources) -> list[Resource]:
    return [kind for kind in OVERRIDE_KINDS if kind in sources.withheld] if sources.withheld else []


def _says(binding: Binding) -> tuple[object, ...]:
    return binding.resource, binding.requirements, binding.components, bool(binding.replicas)


def _templates(encoded: bytes) -> list[PodTemplate]:
    return [part.template or PodTemplate() for part in _decode(encoded).parts]


def _resized(encoded: bytes, counts: list[tuple[int, int]]) -> bytes:
    """`counts` has each wanted part's place, and its pods."""
    demand = _decode(encoded)
    parts = [replace(demand.parts[place], replicas=count) for place, count in counts]
    return msgspec.json.encode(replace(demand, parts=tuple(parts)))


@lru_cache(maxsize=1024)
def _admitted_by(encoded: bytes, plugins: tuple[str, ...]) -> bytes:
    return msgspec.json.encode(replace(_decode(encoded), admission_plugins=plugins))
