"""Whatever the order in which volumes, devices and nodes come and go, the answer is that of a fresh start."""

import random

import pytest

from tests.support.commands import berth, saved
from tests.support.members import FedMember
from tests.support.objects import workload
from tests.support.random_storage import Case
from tests.support.storage_objects import asking, resource_slice, storage_class

CASES = 20


def question_of(case):
    options = {"templates": case.templates, "first": case.first, "coming": case.coming}
    return asking("copy", pod=case.template, namespace=case.name, **options)


def key_of(found):
    return found["kind"], found["metadata"]["name"]


def test_churn_leaves_no_trace():
    for seed in range(CASES):
        rng, cases = random.Random(seed), [Case(seed * 3 + number, "same") for number in range(3)]
        for case in cases:
            case.first = 9  # where earlier ordinals are put, among equal nodes, decides if later ones fit
        objects = [each for case in cases for each in case.objects + case.nodes]
        questions, member, present = list(map(question_of, cases)), FedMember().listed(), {}
        for step in range(2 * len(objects)):
            found = rng.choice(objects)
            if rng.random() < 0.8:
                member.put(found)
                present[key_of(found)] = found
            elif key_of(found) in present:
                member.delete(present.pop(key_of(found)))
            if step % 5 == 0:
                member.reserve(rng.choice(questions)._replace(workload=f"w{step % 3}"), rng.randrange(3))
                member.estimate(rng.choice(questions))
        for number in range(3):
            member.reserve(questions[0]._replace(workload=f"w{number}"), 0)
        fresh = FedMember(*present.values()).listed()
        counts = [[each.estimate(question).free for question in questions] for each in (member, fresh)]
        assert counts[0] == counts[1], f"seed {seed}"

        member.delete(*present.values())
        tables = member.tables
        for part in (tables.volumes, tables.attachments, tables.devices, tables.volumes.sites):
            left = {name: kept for name, kept in vars(part).items() if isinstance(kept, dict | set) and kept}
            assert not left, f"seed {seed}"


@pytest.mark.parametrize("seed", range(12))
def test_berth_capacity_counts_the_same_from_files(tmp_path, seed):
    case = Case(seed, "shop")
    stateful = {
        "kind": "StatefulSet",
        "volumeClaimTemplates": case.templates,
        "ordinals": {"start": case.first},
    }
    app = workload("copy", 1, case.template, namespace=case.name, **(stateful if case.templates else {}))
    room = FedMember(*case.objects, *case.nodes).listed().estimate(question_of(case)).room()
    # Files that have none of a kind say nothing about it.
    others = [storage_class("other"), resource_slice("other", [])]
    files = saved(tmp_path, member=case.nodes + case.objects + others, app=[app, *case.coming])
    (counted,) = berth("capacity", files, "-ojson").json["workloads"]
    assert (counted["room"], counted["limit"]) == (room.free, room.limit)
