"""Estimates with volumes and devices, over gRPC, in a large cluster that has many of both."""

import random
from collections import Counter
from collections.abc import Callable
from statistics import median

from bench import inputs
from bench.estimates import Session, first_answer
from bench.figures import peak_megabytes, row, timed, until_idle
from bench.rig import BERTH, Rig
from berth_sandbox.api import Json
from tests.support import storage_objects as make
from tests.support.objects import ZONE

VOLUMES_PER_NODE, DEVICES_PER_NODE, ATTACH_LIMIT = 10, 8, 16
NAMESPACE = "team-0"
LARGE = f'device.capacity["{make.GPUS}"].memory.compareTo(quantity("40Gi")) >= 0'


class Stocked:
    """About 40% of the volumes are mounted, and a quarter of the devices allocated."""

    def __init__(self, rng: random.Random, size: int) -> None:
        self.nodes, self.pods = inputs.nodes(rng, size), []
        self.objects = [
            make.storage_class("local", make.NO_PROVISIONER),
            make.storage_class("network"),
            make.csi_driver(),
            make.device_class(),
            make.device_template(make.wanting(1, LARGE), name="one", namespace=NAMESPACE),
            make.device_template(
                make.wanting(2, LARGE), name="pair", namespace=NAMESPACE, same=f"{make.GPUS}/numa"
            ),
        ]
        #: What is free on each node, worked out as the objects are made.
        self.free: dict[str, Counter[str]] = {name: Counter() for name in ("local", "network", "one", "pair")}
        for each in self.nodes:
            self._volumes(rng, each["metadata"]["name"], each["metadata"]["labels"][ZONE])
            self._devices(rng, each["metadata"]["name"])

    def _volumes(self, rng: random.Random, host: str, zone: str) -> None:
        mounted = rng.randrange(9)
        self.objects.append(make.csi_node(host, ATTACH_LIMIT, keys=[ZONE]))
        self.free["network"][host] = ATTACH_LIMIT - mounted
        claims = [f"data-{host}-{number}" for number in range(mounted)]
        pod = inputs.running_pod(len(self.pods), host, {"cpu": "1", "memory": "1Gi"})
        pod["spec"]["volumes"] = [make.mounted(name) for name in claims]
        self.pods.append(pod)
        for name in claims:
            options = {"at": make.nodes_with(ZONE, zone), "driver": make.DISKS}
            self.objects += make.bound_claim(
                name, of="network", namespace=pod["metadata"]["namespace"], **options
            )
        for number in range(mounted, VOLUMES_PER_NODE):
            size = rng.choice([50, 100, 200])
            self.objects.append(make.volume(f"{host}-{number}", f"{size}Gi", "local", at=make.on_host(host)))
            self.free["local"][host] += size >= 100

    def _devices(self, rng: random.Random, host: str) -> None:
        memory, numbers = rng.choice([24, 40, 80]), range(DEVICES_PER_NODE)
        devices = [make.device(f"gpu-{n}", f"{memory}Gi", uuid=f"{host}-{n}", numa=n // 4) for n in numbers]
        self.objects.append(make.resource_slice(host, devices))
        if taken := [number for number in numbers if rng.random() < 0.25]:
            self.objects.append(make.device_claim(host, has=[f"gpu-{n}" for n in taken], on=host))
        by_numa = Counter(number // 4 for number in numbers if number not in taken and memory >= 40)
        self.free["one"][host] = by_numa.total()
        self.free["pair"][host] = sum(count // 2 for count in by_numa.values())


def wanting(storage_class: str, devices: str) -> Json:
    return {
        "volumes": [make.ephemeral("100Gi", storage_class)],
        "resourceClaims": [make.from_template(devices)],
    }


def volumes_and_devices(rig: Rig) -> None:
    member, server = Stocked(rig.rng, rig.scaled(5000)), rig.api_server("member").wait_until_ready()
    oracle, nodes = inputs.Oracle(member.nodes, member.pods), len(member.nodes)
    rig.fill(server, member.nodes + member.pods + member.objects)
    program, port = rig.start_estimator(BERTH, server, "m1")
    session = Session(first_answer(program.process, port))
    until_idle(program)

    def measure(ask: Callable[[Json], int], *needs: str) -> list[float]:
        specs = inputs.pod_specs(rig.rng, 300)
        times, answers = timed(ask, specs)
        for spec, answer in zip(specs[:10], answers, strict=False):
            rooms = oracle.by_node(spec).items()
            assert answer == sum(
                min([room, *(member.free[need][host] for need in needs)]) for host, room in rooms
            )
        return times

    size = f"{nodes:,} nodes, {nodes * VOLUMES_PER_NODE:,} volumes, {nodes * DEVICES_PER_NODE:,} devices"
    row(f"Plain template, {size}: median", median(measure(session.ask)), "ms")
    for work, needs in (
        ("With a provisioned claim and a device", ("network", "one")),
        ("With a local volume and a device", ("local", "one")),
        ("With a local volume and two devices that must match", ("local", "pair")),
    ):
        times = measure(lambda spec, needs=needs: session.ask(spec | wanting(*needs)), *needs)
        row(f"{work}: median", median(times), "ms")
        row("The same: the first time", times[0], "ms")
    row("The same: peak memory", peak_megabytes(program), "MB")
    session.close()
