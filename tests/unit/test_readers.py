"""Quantities, selectors and requests: exact on good input, and a ValueError on anything else."""

import random
from contextlib import suppress
from fractions import Fraction
from math import ceil

import pytest

from berth_estimator.service.requests import replicas_question, sets_question
from berth_kube.quantity import HUGE, parse
from berth_kube.selectors import LabelSelector, NodeSelectorTerm, Requirement, matches
from berth_proto import server
from tests.support import wire
from tests.support.members import FedMember
from tests.support.objects import REQUIRED, cases, node, template

SUFFIXES = {
    "": 1,
    "m": Fraction(1, 1000),
    "u": Fraction(1, 10**6),
    "k": 1000,
    "G": 10**9,
    "Mi": 2**20,
    "e2": 100,
}


@pytest.mark.parametrize(
    ("resource", "text", "amount"),
    [
        ("cpu", "100m", 100),
        ("cpu", 0.1, 100),
        ("cpu", ".5", 500),
        ("cpu", "1n", 1),
        ("cpu", "+2.", 2000),
        ("memory", "1.5Gi", 3 << 29),
        ("memory", "129e6", 129_000_000),
        ("memory", "1E", 10**18),
        ("memory", "1500m", 2),
        ("memory", "9007199254740993", 2**53 + 1),
        ("memory", "1e999999999", HUGE),
        ("memory", "1e-999999999", 1),
        ("memory", "-0", 0),
    ],
)
def test_quantities(resource, text, amount):
    assert parse(resource, text) == amount


@pytest.mark.parametrize(
    "text", ["", "m", "1 Gi", "1GB", "1gi", "1e", "0x10", "1_000", "-1", "NaN", "\u0663", "9" * 200]
)
def test_what_is_not_a_quantity(text):
    with pytest.raises(ValueError, match="memory"):
        parse("memory", text)


def test_quantities_agree_with_exact_fractions():
    rng = random.Random(1)
    for _ in range(3000):
        number, suffix = f"{rng.randrange(10**6)}.{rng.randrange(10**4)}", rng.choice(list(SUFFIXES))
        assert parse("cpu", number + suffix) == ceil(Fraction(number) * SUFFIXES[suffix] * 1000)


def test_fuzzed_quantities():
    rng, read = random.Random(2), 0
    for _ in range(20_000):
        with suppress(ValueError):
            assert (
                0
                <= parse(
                    "cpu", "".join(rng.choices("0123456789999..eE+-KMGimnu \n\0\u00b2", k=rng.randrange(9)))
                )
                <= HUGE
            )
            read += 1
    assert read > 1000


def test_fuzzed_selectors_match_alike_by_column_and_by_row():
    rng = random.Random(3)
    words = ["", "a", "b", "1", "2", "-3", "9" * 30, "a b", "metadata.name", "x/y/z", "\u0663", "(name)"]
    labels = [{key: rng.choice(words[:6]) for key in rng.sample("ab1", 2)} for _ in range(12)]
    member, matched = FedMember(*(node(f"n{n}", 1, labels=each) for n, each in enumerate(labels))), 0

    def expressions():
        operators = ["In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "in", ""]
        return tuple(
            Requirement(
                rng.choice(words[:4] * 3 + words),
                rng.choice(operators),
                tuple(rng.sample(words, rng.randrange(3))),
            )
            for _ in range(rng.randrange(3))
        )

    for _ in range(3000):
        for selector in (
            LabelSelector({}, expressions()).compile(),
            NodeSelectorTerm(expressions(), expressions()).compile(),
        ):
            by_row = sum(matches(selector, each.labels) for each in member.tables.nodes.records.values())
            assert (member.tables.nodes.labels.select(selector) & member.tables.nodes.real).sum() == by_row
            matched += 0 < by_row < len(labels)
    assert matched > 100


def test_fuzzed_requests():
    rng, recorded, answered = random.Random(4), cases("capacity"), 0
    member = FedMember(*recorded["nodes"], *recorded["pods"])
    specs = [case["template"]["spec"] for case in recorded["cases"] if case["needs"] == "request"]
    for _ in range(6000):
        spec, is_set = rng.choice(specs), rng.random() < 0.3
        part = wire.component(spec, rng.choice([0, 1, 3, -1, 2**31 - 1]))
        assuming = [wire.assumed("default", part)] * (rng.random() < 0.1)
        data = bytearray(
            wire.sets_request("m1", part, part)
            if is_set
            else wire.replicas_request("m1", spec, assuming=assuming)
        )
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([1, 1, 1, 0, 4])] = rng.choice([rng.randbytes(1), b"9", b"e", b"-"])
        with suppress(ValueError):
            request = server.parse(
                server.karmada.SetsRequest if is_set else server.karmada.ReplicasRequest, bytes(data)
            )
            assert (
                0 <= member.estimate((sets_question if is_set else replicas_question)(request)).free < 2**31
            )
            answered += 1
    assert 1000 < answered < 6000


def test_an_empty_node_affinity_matches_no_node():
    nowhere = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{}]}}}
    assert FedMember(node("n0")).fits(template(affinity=nowhere)) == 0
