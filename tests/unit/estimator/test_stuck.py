"""Which replicas the descheduler is told that it may move."""

import pytest

from tests.support.member_objects import (
    LONG_AGO,
    claim,
    deployed,
    failed_create,
    name_of,
    pods_of,
    replica_set,
)
from tests.support.members import FedMember
from tests.support.objects import container, node, quota, template, workload

MOUNTING = template(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "shared"}}])
WITH_GPU = template(containers=[container(1, extra={"example.com/gpu": "1"})])


def stateful_set(states, pod_template=None, **spec):
    """For each ordinal: running, stuck, or not created."""
    owner = workload("db", len(states), pod_template, kind="StatefulSet", **spec)
    pods = pods_of(owner, *("n0" if state == "r" else None for state in states))
    return [owner, *(each for each, state in zip(pods, states, strict=True) if state != "-")]


def stuck(*objects, before=2e9, readable=True):
    return FedMember(node("n0", 8), *objects).listed(readable).stuck(name_of(objects[0]), before)


@pytest.mark.parametrize(
    ("states", "count"), [("rrss", 2), ("rsrs", 1), ("srrr", 0), ("rs--", 3), ("rr--", 0)]
)
def test_only_a_stateful_sets_trailing_ordinals_are_stuck(states, count):
    assert stuck(*stateful_set(states)) == count


@pytest.mark.parametrize(
    ("states", "claims", "count"),
    [
        ("s", [claim("data-db-0")], 0),
        ("s", [claim("data-db-0", volume="")], 1),
        ("rsss", [claim("data-db-0"), claim("data-db-2")], 1),
        pytest.param("rs--", [claim("data-db-3")], 0, id="a claim whose pod does not exist"),
        pytest.param("rs", [claim("data-db-7"), claim("data-db-x-1")], 1, id="claims of no present replica"),
    ],
)
def test_nothing_at_or_below_an_ordinal_with_a_bound_claim_is_stuck(states, claims, count):
    assert (
        stuck(*stateful_set(states, volumeClaimTemplates=[{"metadata": {"name": "data"}}]), *claims) == count
    )


@pytest.mark.parametrize(
    "objects", [deployed("web", None, pod_template=MOUNTING), stateful_set("s", MOUNTING)]
)
def test_a_replica_that_mounts_a_bound_claim_is_never_stuck(objects):
    assert stuck(*objects, claim("shared")) == 0
    assert stuck(*objects, claim("shared", volume="")) == 1


def test_if_claims_cannot_be_read_only_replicas_without_any_are_stuck():
    assert stuck(*deployed("web", None, pod_template=MOUNTING), readable=False) == 0
    assert (
        stuck(*stateful_set("s", volumeClaimTemplates=[{"metadata": {"name": "data"}}]), readable=False) == 0
    )
    assert stuck(*deployed("web", None), readable=False) == 1


@pytest.mark.parametrize("message", ["exceeded quota: team", "no PriorityClass with name typo was found"])
@pytest.mark.parametrize(("before", "count"), [(LONG_AGO, 3), (LONG_AGO - 1, 0)])
def test_pods_that_are_refused_are_stuck_after_the_threshold(message, before, count):
    deployment = workload("web", 4)
    owner = replica_set(deployment, refused=message)
    assert stuck(deployment, owner, *pods_of(owner, "n0"), before=before) == count


def test_a_stateful_sets_refused_pods_are_stuck_whether_an_event_or_the_quota_shows_it():
    objects = stateful_set("r--")
    assert stuck(*objects, failed_create(objects[0])) == 2
    assert stuck(*objects, quota("q", {"pods": "1"}, {"pods": "1"})) == 2


@pytest.mark.parametrize(("gpus", "count"), [("0", 4), ("1", 3)])
def test_a_stuck_rollout_counts_every_replica_that_could_not_follow(gpus, count):
    deployment = workload("web", 4, WITH_GPU)
    old, new = replica_set(deployment, "1", 3, template()), replica_set(deployment, "2", 1 + int(gpus))
    pods = pods_of(old, "n0", "n0", "n0") + pods_of(new, None, *["gpu"] * int(gpus))
    assert stuck(deployment, old, new, *pods, node("gpu", extra={"example.com/gpu": gpus})) == count
