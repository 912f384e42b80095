"""Starts a control plane and its members, submits each workload, and tells what became of it."""

import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from berth_cli import advice, commands, explain
from berth_cli.arguments import define_commands
from berth_cli.demo.controllers import CARRIED, Controllers, create_in_namespaces
from berth_cli.demo.outage import REBALANCE_AFTER, Outage
from berth_cli.inputs.files import read_files
from berth_cli.inputs.kinds import POLICY_KINDS
from berth_cli.inputs.manifest import BadInput, Manifest
from berth_cli.inputs.proposal import in_namespace, split_members
from berth_cli.terminal import BOLD, DIM, GREEN, RED, YELLOW, Text, say
from berth_kube import kinds
from berth_sandbox.api import Json
from berth_sandbox.crds import install_crds
from berth_sandbox.karmada.kubelet import Kubelet
from berth_sandbox.karmada.pods import PodWatch
from berth_sandbox.process import SandboxError, free_port, wait_for
from berth_sandbox.servers import Sandbox, Server, script
from berth_scheduler.api.binding import Binding
from berth_scheduler.api.cluster import CLUSTERS, ESTIMATOR_ADDRESS


def run_demo(folder: str, *, keep: bool) -> int:
    manifests = in_namespace(read_files([folder]), "default")
    clusters = [each for each in manifests if each.resource == CLUSTERS]
    if not clusters:
        raise BadInput(f"{folder}: holds no Clusters")
    members, proposal = split_members(manifests, [each.name for each in clusters])
    asked = {
        (each.reference.kind, each.reference.namespace, each.reference.name)
        for each in proposal.defined.templates.values()
    }
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Sandbox() as sandbox:
            demo = _Demo(sandbox, clusters, members)
            create_in_namespaces(
                demo.plane, [_object(each) for each in manifests if each.resource in POLICY_KINDS]
            )
            for each in manifests:
                if each.resource in CARRIED and (each.resource.kind, each.namespace, each.name) in asked:
                    demo.submit(each)
            if len(clusters) > 1:
                demo.fail_and_recover()
            if keep:
                demo.stay_up()
    except SandboxError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


class _Demo:
    def __init__(
        self, sandbox: Sandbox, clusters: list[Manifest], objects: dict[str, list[Manifest]]
    ) -> None:
        say(Text(f"Starting a control plane and {len(clusters)} member clusters on loopback...", DIM))
        self.plane = sandbox.api_server("karmada")
        self._members = {each.name: sandbox.api_server(each.name) for each in clusters}
        install_crds(self.plane.wait_until_ready())
        say(
            Text(
                "Starting berth-scheduler, and a berth-estimator and a kube-scheduler for each member...", DIM
            )
        )
        programs = []
        for cluster in clusters:
            member, port, found = (
                self._members[cluster.name].wait_until_ready(),
                free_port(),
                _object(cluster),
            )
            create_in_namespaces(member, map(_object, objects.get(cluster.name, ())))
            sandbox.kube_scheduler(member)
            sandbox.workload_controllers(member)
            sandbox.callback((pods := PodWatch(member)).stop)
            sandbox.callback(Kubelet(member, pods).stop)
            programs.append(sandbox.estimator(member.kubeconfig, cluster.name, port))
            found["metadata"].setdefault("annotations", {})[ESTIMATOR_ADDRESS] = f"127.0.0.1:{port}"
            self.plane.create(found)
        for program in programs:
            program.wait_until_ready()
        self._scheduler = sandbox.scheduler(
            self.plane.kubeconfig, "--enable-scheduler-estimator", f"--rebalance-after={REBALANCE_AFTER}"
        ).wait_until_ready()
        self._controllers = Controllers(self.plane, self._members)
        servers: dict[str, Server] = {"karmada": self.plane, **self._members}
        self._kubeconfig = sandbox.write_kubeconfig({name: each.url for name, each in servers.items()})
        self._member_flags = [f"--member-context={name}" for name in self._members]

    def submit(self, manifest: Manifest) -> None:
        create_in_namespaces(self.plane, [_object(manifest)])
        foreseen, by_summary = (
            self._explain(manifest, *self._member_flags),
            self._explain(manifest, "--summaries-only"),
        )
        say()
        say(Text("─" * 100, DIM))
        explain.show(foreseen)
        if foreseen.advice == advice.NO_POLICY:
            return
        binding = wait_for(lambda: self._decided(manifest), f"{manifest.name} to be decided")
        self._compare(by_summary, foreseen)
        if binding.scheduled.status != "True":
            say(Text(f"The scheduler refused it: {binding.scheduled.message}", RED))
            return
        bound = wait_for(lambda: self._ruled_pods(manifest, binding), f"the pods of {manifest.name}", 90)
        result = ", ".join(f"{name} {count}" for name, count in binding.placed.items())
        outcome = f"kube-scheduler bound {bound[True]} of {bound[True] + bound[False]} pods."
        say(Text(f"The scheduler placed {result}; {outcome}", RED if bound[False] else GREEN))

    def fail_and_recover(self) -> None:
        say()
        say(Text("─" * 100, DIM))
        Outage(self.plane, self._members, self._controllers).play()

    def stay_up(self) -> None:
        say()
        say(Text("Still running. Press Ctrl-C to stop. In another terminal:", BOLD))
        say(f"  export KUBECONFIG={self._kubeconfig}    # contexts: karmada, {', '.join(self._members)}")
        say("  kubectl get resourcebindings -A -o yaml")
        say(f"  {Path(script('berth'))} explain KIND/NAME -n NAMESPACE {' '.join(self._member_flags)}")
        say(f"  curl http://{self._scheduler.probes}/metrics")
        say("Deployments, StatefulSets and policies that you apply or edit there are scheduled too.")
        sys.stdout.flush()
        with suppress(KeyboardInterrupt):
            while True:
                self._controllers.reconcile()
                time.sleep(0.5)

    def _explain(self, manifest: Manifest, *flags: str) -> explain.Explanation:
        where = f"--kubeconfig={self._kubeconfig}", f"--namespace={manifest.namespace}"
        return commands.run_explain(
            define_commands().parse_args(
                ["explain", f"{manifest.resource.kind}/{manifest.name}", *where, *flags]
            )
        )

    def _decided(self, manifest: Manifest) -> Binding | None:
        for binding in self._controllers.reconcile().bindings.values():
            named = binding.resource
            if (named.kind, named.namespace, named.name) == (
                manifest.resource.kind,
                manifest.namespace,
                manifest.name,
            ):
                return binding if binding.scheduled.status else None
        return None

    def _ruled_pods(self, manifest: Manifest, binding: Binding) -> Counter[bool] | None:
        """How many were bound and how many refused, once kube-scheduler has ruled on them all."""
        labels = manifest.content()["spec"]["template"]["metadata"]["labels"]
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        ruled = Counter(
            "nodeName" in pod["spec"]
            for name in binding.placed
            for pod in self._members[name].items(kinds.PODS, manifest.namespace, labelSelector=selector)
            if pod["status"].get("conditions")
        )
        ruled.update({True: 0})
        return ruled if ruled.total() >= sum(binding.placed.values()) else None

    @staticmethod
    def _compare(by_summary: explain.Explanation, foreseen: explain.Explanation) -> None:
        rooms = {
            row.cluster: (row.room or 0) + (row.elastic_room or 0)
            for row in foreseen.clusters
            if row.room is not None
        }
        for row in by_summary.clusters:
            if row.cluster in rooms and (row.gets or 0) > rooms[row.cluster]:
                mistake = f"{row.gets} in {row.cluster}, which has room for {rooms[row.cluster]}"
                say(Text(f"A status summary would have misplaced it: {mistake}.", YELLOW))


def _object(manifest: Manifest) -> Json:
    found = manifest.content()
    found["metadata"] = {
        name: value for name, value in found["metadata"].items() if name not in ("uid", "resourceVersion")
    } | ({"namespace": manifest.namespace} if manifest.namespace else {})
    return found | {"apiVersion": manifest.resource.api_version, "kind": manifest.resource.kind}
