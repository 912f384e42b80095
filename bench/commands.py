"""The `berth` commands, as processes."""

import json
import subprocess
import time
from pathlib import Path

import yaml

from bench import inputs
from bench.figures import row
from bench.rig import Rig
from berth_sandbox.api import Json
from berth_sandbox.servers import script
from tests.support.commands import pods_of, running
from tests.support.objects import DYNAMIC, cluster, policy, workload


def on_dumps(rig: Rig) -> None:
    row(
        "berth plan -f examples",
        min(_run("plan", Path(__file__).parents[1] / "examples")[0] for _ in range(3)),
        "s",
    )
    nodes = inputs.nodes(rig.rng, rig.scaled(5000))
    pods = list(inputs.pods(rig.rng, rig.scaled(150_000), len(nodes)))
    specs = inputs.pod_specs(rig.rng, rig.scaled(1000))
    apps = [
        workload(f"w{n}", 3, {"metadata": {"labels": {"app": f"w{n}"}}, "spec": spec})
        for n, spec in enumerate(specs)
    ]
    one, plane = (
        _save(rig, "one.json", apps[:1]),
        _save(rig, "plane.json", [cluster("m1"), policy("all", DYNAMIC)]),
    )
    for name, its_pods in ("m1.json", pods), ("m1.yaml", pods[: len(pods) // 10]):
        dump = _save(rig, name, nodes + its_pods)
        size = f"{len(nodes):,} nodes and {len(its_pods):,} pods"
        size += f", {dump.stat().st_size / 1e6:.0f} MB of {dump.suffix[1:].upper()}"
        seconds, answer = _run("capacity", one, dump)
        assert answer["workloads"][0]["room"] == inputs.Oracle(nodes, its_pods).fits(specs[0])
        row(f"berth capacity, {size}", seconds, "s")
        row(
            "berth explain on the same",
            _timed("explain", "w0", *(f"-f{each}" for each in (one, plane, dump)))[0],
            "s",
        )
        seconds, answer = _run("plan", _save(rig, "apps.json", apps), plane, dump)
        assert [each["planned"] for each in answer["workloads"]] == [{"m1": 3}] * len(apps)
        row(f"berth plan of {len(apps):,} workloads on the same", seconds, "s")


def status_of_a_fleet(rig: Rig) -> None:
    """Ten contexts lead to one API server, which spares nine servers and costs the command the same."""
    names, plane, member = [f"m{n}" for n in range(10)], rig.control_plane(), rig.api_server("member")
    nodes, bindings = inputs.nodes(rig.rng, rig.scaled(500)), rig.scaled(5000)
    shares = [
        pods_of(f"w{n}", [rig.rng.choice(nodes)["metadata"]["name"] for _ in range(3)])
        for n in range(bindings // 10)
    ]
    rig.fill(member.wait_until_ready(), nodes + [each for share in shares for each in share])
    placed = [running(f"w{n}", {names[n % 10]: 3}, ready={names[n % 10]: 3}) for n in range(bindings)]
    rig.fill(plane, [*map(cluster, names), *placed])
    kubeconfig = rig.write_kubeconfig({"plane": plane.url} | dict.fromkeys(names, member.url))
    flags = f"--kubeconfig={kubeconfig}", *(f"--member-context={name}" for name in names)
    seconds, answer = min((_timed("status", *flags) for _ in range(3)), key=lambda each: each[0])
    assert (answer["bindings"], [each["nodes"] for each in answer["clusters"]]) == (
        bindings,
        [len(nodes)] * 10,
    )
    row(
        f"berth status, 10 members of {len(nodes)} nodes, {bindings:,} bindings and {3 * bindings:,} pods",
        seconds,
        "s",
    )


def _save(rig: Rig, name: str, objects: list[Json]) -> Path:
    path, text = rig.folder / name, json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    path.write_text(text if path.suffix == ".json" else yaml.dump(json.loads(text), Dumper=yaml.CSafeDumper))
    return path


def _run(command: str, *paths: Path) -> tuple[float, Json]:
    return _timed(command, *(f"-f{path}" for path in paths))


def _timed(command: str, *flags: str) -> tuple[float, Json]:
    began = time.monotonic()
    output = subprocess.check_output([script("berth"), command, "-ojson", *flags])
    return time.monotonic() - began, json.loads(output)
