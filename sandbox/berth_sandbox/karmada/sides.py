"""Whose scheduler and estimator run: Berth's or Karmada's. Both take the same flags, with mutual TLS."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from berth_sandbox.karmada.control_plane import ControlPlane
from berth_sandbox.karmada.member import Member
from berth_sandbox.karmada.release import Release
from berth_sandbox.servers import Program, Server, script

#: The gates that Karmada's programs need in order to heed what the control plane writes. Berth's are on.
_GATES = (
    "--feature-gates=MultiplePodTemplatesScheduling=true,ResourceQuotaEstimate=true,WorkloadAffinity=true"
)
_SHORT_LEASE = (
    "--leader-elect-lease-duration=5s",
    "--leader-elect-renew-deadline=4s",
    "--leader-elect-retry-period=1s",
)
_QUICK_DESCHEDULING = "--descheduling-interval=1s", "--unschedulable-threshold=2s"


@dataclass(frozen=True)
class Side:
    scheduler: Path
    estimator: Path
    #: Karmada's is a program of its own. Berth's is part of its scheduler.
    descheduler: Path | None = None

    @classmethod
    def berth(cls, folder: Path | None = None) -> Self:
        """This tree's, or the release that is installed in the folder."""
        names = "berth-scheduler", "berth-estimator"
        return cls(*(folder.absolute() / name if folder else Path(script(name)) for name in names))

    @classmethod
    def karmada(cls, release: Release) -> Self:
        return cls(*map(release.program, ("scheduler", "scheduler-estimator", "descheduler")))

    @property
    def is_berth(self) -> bool:
        return self.descheduler is None

    def start_estimator(self, member: Member, flags: Sequence[str], *, has_port: bool = True) -> Program:
        identity = member.sandbox.identity("127.0.0.1")
        command: list[str | Path] = [
            self.estimator,
            self._kubeconfig(member, "berth-estimator"),
            f"--cluster-name={member.name}",
            _GATES,
        ]
        if has_port:
            command += [
                f"--server-port={member.estimator_port}",
                f"--grpc-auth-cert-file={identity}",
                f"--grpc-auth-key-file={identity}",
                f"--grpc-client-ca-file={member.sandbox.ca_file}",
            ]
        return Program(member.sandbox, [*command, *flags], None)

    def start_scheduler(
        self, plane: ControlPlane, flags: Sequence[str], *, deschedule: bool
    ) -> list[Program]:
        """The scheduler, and then the descheduler if that is a program."""
        identity = plane.sandbox.identity("scheduler.invalid", user="scheduler")
        common = [
            self._kubeconfig(plane, "berth-scheduler"),
            f"--scheduler-estimator-ca-file={plane.sandbox.ca_file}",
            f"--scheduler-estimator-cert-file={identity}",
            f"--scheduler-estimator-key-file={identity}",
            *_SHORT_LEASE,
        ]
        scheduler: list[str | Path] = [self.scheduler, *common, "--enable-scheduler-estimator=true", _GATES]
        others: list[list[str | Path]] = []
        if deschedule and self.descheduler:
            others.append([self.descheduler, *common, *_QUICK_DESCHEDULING])
        elif deschedule:
            scheduler += ["--enable-descheduler", *_QUICK_DESCHEDULING]
        return [Program(plane.sandbox, command, None) for command in ([*scheduler, *flags], *others)]

    def _kubeconfig(self, server: Server, account: str) -> str:
        """Berth has only the rights that deploy/rbac grants."""
        path = server.kubeconfig_of("karmada-system", account) if self.is_berth else server.kubeconfig
        return f"--kubeconfig={path}"
