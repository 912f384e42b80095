"""Claims for storage, and the volumes by which a pod names them."""

import msgspec

from berth_kube.model import Model
from berth_kube.quantity import Quantity, parse
from berth_kube.selectors import LabelSelector


class _Storage(Model, frozen=True):
    storage: Quantity = 0


class _ClaimResources(Model, frozen=True):
    requests: _Storage = _Storage()


class ClaimSpec(Model, frozen=True):
    #: None asks for the default class, and "" for no class.
    storage_class_name: str | None = None
    access_modes: tuple[str, ...] = ()
    resources: _ClaimResources = _ClaimResources()
    selector: LabelSelector | None = None
    volume_mode: str = "Filesystem"
    volume_name: str = ""
    volume_attributes_class_name: str = ""

    @property
    def size(self) -> int:
        return parse("storage", self.resources.requests.storage)


BETA_CLASS = "volume.beta.kubernetes.io/storage-class"


class _ClaimAnnotations(Model, frozen=True):
    storage_class: str | None = msgspec.field(default=None, name=BETA_CLASS)


class ClaimMeta(Model, frozen=True):
    name: str = ""
    annotations: _ClaimAnnotations = _ClaimAnnotations()


class Claim(Model, frozen=True):
    """A PersistentVolumeClaim as it would be created, or a template for one. Decodes from either."""

    metadata: ClaimMeta = ClaimMeta()
    spec: ClaimSpec = ClaimSpec()

    @property
    def storage_class(self) -> str | None:
        annotated = self.metadata.annotations.storage_class
        return self.spec.storage_class_name if annotated is None else annotated


class ClaimReference(Model, frozen=True):
    claim_name: str = ""


class _Ephemeral(Model, frozen=True):
    volume_claim_template: Claim = Claim()


class Volume(Model, frozen=True):
    name: str = ""
    persistent_volume_claim: ClaimReference | None = None
    ephemeral: _Ephemeral | None = None

    @property
    def is_claim(self) -> bool:
        """One that outlives the pod."""
        return self.persistent_volume_claim is not None
