"""Where a cluster's estimator listens."""

from collections.abc import Mapping
from dataclasses import dataclass

from berth_kube.flags import address
from berth_kube.model import Model, Object
from berth_kube.probes import Address
from berth_scheduler.api.cluster import ESTIMATOR_ADDRESS, Cluster


class _Port(Model, frozen=True):
    port: int = 0
    target_port: int | str = 0


class _ServiceSpec(Model, frozen=True):
    type: str = ""
    external_name: str = ""
    ports: tuple[_Port, ...] = ()


class ServiceObject(Object, frozen=True):
    spec: _ServiceSpec = _ServiceSpec()


class Service(Model, frozen=True):
    name: str
    cluster: str
    spec: _ServiceSpec


def service_of(found: ServiceObject) -> Service:
    return Service(found.metadata.name, found.metadata.labels.get("cluster", ""), found.spec)


@dataclass(frozen=True)
class Discovery:
    prefix: str
    namespace: str
    port: int
    selector: str = ""
    skips_pull_mode: bool = False

    def addresses(self, cluster: Cluster, services: Mapping[str, Service]) -> tuple[Address, ...]:
        """To be tried in order; none if the cluster has no estimator. Raises ValueError."""
        if cluster.pulls and self.skips_pull_mode:
            return ()
        if cluster.estimator_address:
            return (self._annotated(cluster.estimator_address),)
        if self.selector:
            named = [service for service in services.values() if service.cluster == cluster.name]
            return self._of_service(min(named, key=lambda service: service.name)) if named else ()
        name = f"{self.prefix}-{cluster.name}"
        return self._of_service(services.get(f"{self.namespace}/{name}") or Service(name, "", _ServiceSpec()))

    def _annotated(self, text: str) -> Address:
        try:
            found = address(text if ":" in text.rpartition("]")[2] else f"{text}:{self.port}")
        except ValueError:
            found = None
        if not found or not found[0] or "/" in found[0]:
            raise ValueError(f"{ESTIMATOR_ADDRESS} must be host or host:port, not {text[:100]!r}")
        return found

    def _of_service(self, service: Service) -> tuple[Address, ...]:
        ports = service.spec.ports
        entry = next((each for each in ports if each.port == self.port), None)
        if service.spec.type != "ExternalName":
            port = ports[0].port if ports and not entry else self.port
            host = f"{service.name}.{self.namespace}.svc"
            return (f"{host}.cluster.local", port), (host, port)
        if entry is None:
            raise ValueError(f"Service {self.namespace}/{service.name} has no port {self.port}")
        target = entry.target_port if isinstance(entry.target_port, int) else 0
        return ((service.spec.external_name, target or self.port),)
