"""Long churn through both services. `make soak` runs it for ten minutes; `make test` for a few seconds.

Only the long run can judge the processes' memory. tests/unit/estimator/test_fuzz.py checks, in any run,
that the estimator keeps nothing under a name that has gone.
"""

import itertools
import os
import random
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from berth_estimator.service.requests import replicas_question
from berth_kube import kinds
from berth_proto.server import karmada
from berth_sandbox.api import Rejected
from berth_sandbox.process import SandboxError, wait_for
from tests.support import wire
from tests.support.members import FedMember
from tests.support.objects import HOSTNAME, binding_of_workload, pod, template, workload
from tests.support.random_clusters import NAMESPACES, random_node, random_pod, random_template
from tests.support.stage import metric

SECONDS = float(os.environ.get("BERTH_SOAK_SECONDS", "2"))
#: Bounded caches are still filling for this long.
WARM_UP_SECONDS = 300


def megabytes(program):
    return (
        int(Path(f"/proc/{program.process.pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024
    )


def test_after_churn_the_node_table_equals_a_rebuilt_one(stage):
    rng, member, plane = random.Random(1), stage.member(), stage.plane
    for name in NAMESPACES:
        member.ensure_namespace(name)
    nodes = deque(random_node(rng, f"first-{n}") for n in range(60))
    estimator = stage.fleet(m1=nodes)["m1"]
    programs = {"scheduler": stage.scheduler("--enable-scheduler-estimator"), "estimator": estimator}
    pods, submitted, samples, began = deque(), deque(), [], time.monotonic()

    def roll(server, window, size, *objects):
        window.extend(objects)
        while len(window) > size:
            with suppress(Rejected):
                server.delete(window.popleft())

    for step in itertools.count():  # every name and label is new, so anything kept by name would show
        on = rng.choice(nodes)["metadata"]["name"]
        made = workload(f"w{step}", 1, random_template(rng))
        made["spec"]["template"]["metadata"]["labels"]["revision"] = str(step)
        made = plane.create(made)
        roll(
            plane,
            submitted,
            60,
            made,
            plane.create(binding_of_workload(made, rng.randint(1, 9), cpu=f"{step + 1}m")),
        )
        owned = pod(
            f"owned-{step}", on if step % 4 else None, "100m", owner=made, labels={"revision": str(step)}
        )
        roll(member, pods, 200, member.create(random_pod(rng, f"p{step}", on)), member.create(owned))
        if step % 5 == 0:
            roll(member, nodes, 60, member.create(random_node(rng, f"n{step}")))
        if (elapsed := time.monotonic() - began) >= 60 * len(samples):
            samples.append({name: megabytes(each) for name, each in programs.items()})
            print(
                f"{elapsed:4.0f} s, {step} rounds:",
                *(f"{name} {mb:.1f} MB" for name, mb in samples[-1].items()),
            )
        if elapsed >= SECONDS:
            break

    assert metric(programs["scheduler"], "karmada_scheduler_schedule_attempts_total")
    if SECONDS > WARM_UP_SECONDS:
        for name in programs:
            assert samples[-1][name] <= samples[WARM_UP_SECONDS // 60][name] * 1.03

    programs["scheduler"].process.stop()
    member.call("DELETE", kinds.PODS.path("default"), fieldSelector="spec.nodeName=", gracePeriodSeconds=0)
    rebuilt = FedMember(*member.items(kinds.NODES), *member.items(kinds.PODS))
    probes = [
        template(
            containers=[{"resources": {"requests": requests}}],
            nodeSelector={HOSTNAME: name},
            tolerations=[{"operator": "Exists"}],
        )
        for name in rebuilt.tables.nodes.records
        for requests in ({}, {"cpu": "500m"}, {"cpu": "1"}, {"memory": "1Gi"}, {"example.com/gpu": "1"})
    ]
    requests = [wire.replicas_request("m1", each["spec"]) for each in probes]
    expected = [
        rebuilt.estimate(replicas_question(karmada.ReplicasRequest.FromString(each))).free
        for each in requests
    ]
    with suppress(SandboxError):
        wait_for(lambda: list(map(estimator.call, requests)) == expected)
    assert list(map(estimator.call, requests)) == expected
    assert (metric(estimator, "berth_estimator_nodes"), metric(estimator, "berth_estimator_promises")) == (
        60,
        0,
    )
