"""What is kept of a PersistentVolumeClaim."""

from berth_kube.model import Model, Object


class _ClaimSpec(Model, frozen=True):
    volume_name: str = ""


class PersistentVolumeClaim(Object, frozen=True):
    spec: _ClaimSpec = _ClaimSpec()


class ClaimRecord(Model, frozen=True):
    #: Empty until it is bound.
    volume: str


def claim_record(claim: PersistentVolumeClaim) -> ClaimRecord:
    return ClaimRecord(claim.spec.volume_name)
