"""Seeded small clusters with volumes and devices, and a workload that wants some.

Everything bears the case's name, so that several cases can share a server. None draws what Berth counts more
strictly than kube-scheduler: a shared ReadWriteOnce volume that attaches, or a capacity that can run out.
"""

import random

from tests.support import storage_objects as make
from tests.support.objects import HOSTNAME, ZONE, avoiding, node, pod, pod_term, quota, spread_over, template
from tests.support.storage_objects import RWO, RWOP, RWX

ZONES = ["a", "b", "c"]


class Case:
    def __init__(self, seed, name):
        self.rng = rng = random.Random(seed)
        self.name, self.driver, self.gpus = name, f"disk.{name}.io", f"gpu.{name}.io"
        self.zones = {f"{name}-{number}": rng.choice(ZONES) for number in range(rng.randint(2, 4))}
        self.nodes = [
            node(each, rng.randint(1, 5), labels={"case": name, ZONE: zone})
            for each, zone in self.zones.items()
        ]
        self.objects, self.templates, self.coming, self.first = [], [], [], 0
        self.template = template(
            "copy", nodeSelector={"case": name}, volumes=[], resourceClaims=[], affinity={}
        )
        self.spec = self.template["spec"]
        self.drawn = rng.choice(["volumes", "volumes", "devices", "devices", "both"])
        if self.drawn != "devices":
            self._volumes()
        if self.drawn != "volumes":
            self._devices()
        if rng.random() < 0.1:
            self.spec["affinity"] = avoiding(pod_term("copy"))
        elif rng.random() < 0.1:
            self.spec["topologySpreadConstraints"] = [spread_over("copy")]

    def _host(self):
        return self.rng.choice(list(self.zones))

    def _somewhere(self):
        return self.rng.choice(
            [make.on_host(self._host()), make.nodes_with(ZONE, self.rng.choice(ZONES)), None]
        )

    def _volumes(self):
        rng, name = self.rng, self.name
        kind = rng.choice(
            ["local", "local", "dynamic", "dynamic", "dynamic", "mixed", "immediate", "missing"]
        )
        if rng.random() < 0.2:
            hard = rng.choice(
                [
                    {"requests.storage": f"{rng.randint(8, 20)}Gi"},
                    {f"{name}.storageclass.storage.k8s.io/persistentvolumeclaims": str(rng.randint(7, 10))},
                ]
            )
            self.objects.append(quota("storage", hard, namespace=name))
        within = {ZONE: rng.sample(ZONES, 2)} if kind != "immediate" and rng.random() < 0.4 else None
        if kind != "missing":
            provisioner = make.NO_PROVISIONER if kind == "local" else self.driver
            self.objects.append(
                make.storage_class(name, provisioner, waits=kind != "immediate", within=within)
            )
        if kind in ("local", "mixed"):
            self._available_volumes()
        self.allowed_zones = within[ZONE] if within else ZONES
        use = rng.choice(["ephemeral", "ephemeral", "stateful", "stateful", "stateful", "bound", "unbound"])
        self._driver(use != "unbound", kind in ("dynamic", "mixed") and rng.random() < 0.5)

        sizes = [rng.choice(["1Gi", "2Gi", "4Gi"]) for _ in range(rng.choice([1, 1, 2]))]
        selector = {"matchLabels": {"disk": "ssd"}} if kind == "local" and rng.random() < 0.3 else None
        for number, size in enumerate(sizes):
            options = {"name": f"v{number}", "selector": None if number else selector}
            if use == "ephemeral":
                self.spec["volumes"].append(make.ephemeral(size, name, **options))
            elif use == "stateful":
                self.templates.append(make.claim_template(size, name, **options))
        if use == "stateful":
            self.first = rng.choice([0, 0, 1])
            for ordinal in rng.sample(range(4), rng.randint(0, 2)):
                self._bound(f"v0-copy-{ordinal}", RWO)
        if use == "unbound":
            mode = RWX if kind == "immediate" else rng.choice([RWO, RWX])
            self.coming.append(make.volume_claim("shared", sizes[0], name, mode, namespace=name))
        elif use == "bound" or rng.random() < 0.2:
            self._bound("shared", rng.choice([RWX, RWX, RWOP]))
            if rng.random() < 0.4:
                self._running("user", "shared")
        else:
            return
        self.spec["volumes"].append(make.mounted("shared"))

    def _available_volumes(self):
        rng, is_zonal = self.rng, self.rng.random() < 0.3
        for number in range(rng.randint(2, 12)):
            at = make.nodes_with(ZONE, rng.choice(ZONES)) if is_zonal else make.on_host(self._host())
            made = make.volume(
                f"{self.name}-{number}",
                rng.choice(["1Gi", "2Gi", "4Gi", "4Gi"]),
                self.name,
                at=at,
                driver=self.driver,
                labels={"disk": rng.choice(["ssd", "ssd", "hdd"])},
                volumeMode=rng.choice(["Filesystem"] * 9 + ["Block"]),
            )
            made["spec"]["accessModes"] = rng.choice([[RWO], [RWO, RWX]])
            self.objects.append(made)

    def _driver(self, attaches, reports_capacity):
        rng, name = self.rng, self.name
        self.objects.append(
            make.csi_driver(self.driver, attaches=attaches, reports_capacity=reports_capacity)
        )
        has_limits = rng.random() < 0.5
        for host in self.zones:
            limit = rng.choice([1, 2, 3, 4, None]) if has_limits else None
            self.objects.append(make.csi_node(host, limit, self.driver, [ZONE]))
        for number in range(rng.randint(0, 2) * has_limits):
            self._bound(f"other-{number}", RWO)
            if rng.random() < 0.5:
                self._running(f"other-{number}", f"other-{number}")
            else:
                self.objects.append(make.attachment(f"{name}-other-{number}", self._host(), self.driver))
        key, values = rng.choice([(ZONE, ZONES), (HOSTNAME, list(self.zones))])
        for value in values if reports_capacity else ():
            total, largest = rng.choice([("1Ti", None), ("1Ti", "2Gi"), (None, "4Gi"), ("500Mi", None)])
            made = make.storage_capacity(value, total, {key: value}, name, largest=largest, namespace=name)
            self.objects.append(made)

    def _bound(self, claim, mode):
        labels = {ZONE: "__".join(self.rng.sample(ZONES, 2))} if self.rng.random() < 0.3 else None
        options = {"at": self._somewhere(), "driver": self.driver, "labels": labels}
        self.objects += make.bound_claim(claim, mode, of=self.name, namespace=self.name, **options)

    def _running(self, name, claim):
        self.objects.append(pod(name, self._host(), None, namespace=self.name, volumes=[make.mounted(claim)]))

    def _devices(self):
        rng, name = self.rng, self.name
        self.objects.append(make.device_class(name, self.gpus))
        shared_by = rng.choice([None] * 6 + ["zone", "all"])
        pools = {host: {"nodeName": host} for host in self.zones if rng.random() < 0.9}
        if shared_by == "zone":
            pools = {f"{name}-{zone}": {"nodeSelector": make.nodes_with(ZONE, zone)} for zone in ZONES}
        elif shared_by == "all":
            pools = {name: {"nodeSelector": make.nodes_with("case", name)}}
        for pool, reach in pools.items():
            devices = [self._device(number) for number in range(rng.randint(1, 7))]
            self.objects.append(make.resource_slice(pool, devices, driver=self.gpus, generation=2, **reach))
            if rng.random() < 0.1:
                stale = [self._device(number) for number in range(10, 13)]
                self.objects.append(
                    make.resource_slice(f"{pool}-old", stale, driver=self.gpus, pool=pool, **reach)
                )
            if rng.random() < 0.3:
                has = [rng.choice(devices)["name"]]
                wants = make.wanting(of=name)
                self.objects.append(
                    make.device_claim(pool, wants, namespace=name, has=has, on=pool, driver=self.gpus)
                )
                if not shared_by and rng.random() < 0.1:
                    self.spec["resourceClaims"].append(make.sharing(pool))
        requests = [
            [self._want(), self._want()] if rng.random() < 0.25 else self._want()
            for _ in range(rng.choice([1, 1, 2]))
        ]
        same = f"{self.gpus}/numa" if rng.random() < 0.35 else None
        if rng.random() < 0.15:
            requests, same = [self._want("all")], None
        elif rng.random() < 0.1:
            self.objects.append(make.device_claim("shared", self._want(), namespace=name))
            self.spec["resourceClaims"].append(make.sharing("shared"))
        self.objects.append(make.device_template(*requests, namespace=name, same=same))
        self.spec["resourceClaims"].append(make.from_template())

    def _device(self, number):
        rng = self.rng
        attributes = {
            "model": rng.choice(["small", "large", "large"]),
            "firmware": {"version": rng.choice(["1.9.0", "1.10.0-rc.1", "1.10.0", "2.0.0"])},
        }
        attributes |= {"numa": rng.randrange(2)} if rng.random() < 0.9 else {}
        return make.device(f"gpu-{number}", rng.choice(["16Gi", "40G", "80Gi"]), **attributes)

    def _want(self, count=None):
        own, memory = f'device.attributes["{self.gpus}"]', f'device.capacity["{self.gpus}"].memory'
        expressions = [
            f'{own}.model == "large"',
            f'{own}.model.startsWith("s") || {memory} == quantity("81920Mi")',
            f'{memory}.compareTo(quantity("38Gi")) < 0',
            f'{memory}.isGreaterThan(quantity("16Gi"))',
            f'{own}.firmware.isGreaterThan(semver("1.10.0-beta"))',
            f"cel.bind(it, {own}, has(it.numa) && it.firmware.major() == 1)",
            f'{own}.?numa.orValue(1) == 1 && !("x" in device.attributes["other.io"])',
        ]
        chosen = self.rng.sample(expressions, self.rng.choice([0, 1, 1]))
        return make.wanting(count or self.rng.choice([1, 1, 1, 1, 2, 2, 3]), *chosen, of=self.name)
