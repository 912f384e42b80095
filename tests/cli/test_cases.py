"""Inputs on which a check once passed wrongly, or failed wrongly. The answers are model-labelled."""

import json

import pytest

from tests.support.commands import EXAMPLES, berth, with_kubectl
from tests.support.objects import DATA

CASES = json.loads((DATA / "files" / "expected.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_the_expected_answer(case, monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    if "kustomize" in case["file"]:
        with_kubectl(monkeypatch)
    result = berth(*case["args"], "-ojson", "-f", DATA / "files" / case["file"])
    assert result.status == case.get("exit", result.status), (case["why"], result)
    if "room" in case:
        assert result.json["workloads"][0]["room"] == case["room"], case["why"]
