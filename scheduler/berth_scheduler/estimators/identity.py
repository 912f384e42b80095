"""Which cluster a client certificate speaks for. The CA may also sign administrators, so O and CN count."""

import re
from collections.abc import Mapping

from berth_scheduler.api.cluster import Cluster

_AGENTS = "system:karmada:agents"
#: By organisation, what comes before the cluster in the common name.
_PREFIXES = {_AGENTS: "system:karmada:agent:", "berth:estimators": "berth:estimator:"}
_ATTRIBUTE = re.compile(r"(?:\\.|[^,+\\])+", re.DOTALL)


def cluster_of(subject: str, clusters: Mapping[str, Cluster]) -> str:
    """`subject` is as RFC 2253 writes it. Raises PermissionError."""
    attributes: list[str] = _ATTRIBUTE.findall(subject)
    names = [each.removeprefix("CN=") for each in attributes if each.startswith("CN=")]
    for organisation, prefix in _PREFIXES.items():
        if f"O={organisation}" in attributes and len(names) == 1 and names[0].startswith(prefix):
            name = names[0].removeprefix(prefix)
            if name not in clusters:
                raise PermissionError(f"there is no cluster {name[:64]!r}")
            # Whoever has a bootstrap token can get an agent's certificate in any name.
            if organisation == _AGENTS and not clusters[name].pulls:
                raise PermissionError(f"cluster {name} is not in Pull mode, so no agent speaks for it")
            return name
    wanted = " or ".join(f"CN={prefix}<cluster>,O={group}" for group, prefix in _PREFIXES.items())
    raise PermissionError(f"the certificate's subject must be {wanted}")
