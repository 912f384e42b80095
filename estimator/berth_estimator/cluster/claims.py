"""What is kept of a PersistentVolumeClaim."""

from berth_kube.model import Model, Object
from berth_kube.volumes import BETA_CLASS, ClaimSpec


class PersistentVolumeClaim(Object, frozen=True):
    spec: ClaimSpec = ClaimSpec()


class ClaimRecord(Model, frozen=True):
    spec: ClaimSpec
    #: None asks for the default.
    storage_class: str | None
    #: Where kube-scheduler has asked for its volume to be made.
    selected_node: str = ""
    is_going: bool = False
    #: It goes with its pod.
    is_ephemeral: bool = False

    @property
    def volume(self) -> str:
        """Empty until it is bound."""
        return self.spec.volume_name


def claim_record(claim: PersistentVolumeClaim) -> ClaimRecord:
    meta, spec = claim.metadata, claim.spec
    return ClaimRecord(
        spec,
        meta.annotations.get(BETA_CLASS, spec.storage_class_name),
        "" if spec.volume_name else meta.annotations.get("volume.kubernetes.io/selected-node", ""),
        meta.deletion_timestamp is not None,
        any(each.kind == "Pod" and each.controller for each in meta.owner_references),
    )


def claim_stock(key: str) -> str:
    """Assumed pods hold, under this name, how many of them on each row mount the claim."""
    return f"claim:{key}"
