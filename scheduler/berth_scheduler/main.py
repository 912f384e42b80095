"""`berth-scheduler`: its command line."""

import argparse
import gc
import os
from collections.abc import Sequence

from berth_contract.gates import GATES, IGNORED_GATES
from berth_kube.flags import Flags, duration, optional_address, port, positive_duration, positive_number
from berth_kube.tls import configure_grpc

PROGRAM = "berth-scheduler"


def positive_count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def define_flags() -> Flags:
    flags = Flags(
        PROGRAM,
        "Places the workloads of a Karmada control plane on its member clusters.",
        GATES,
        IGNORED_GATES,
    )
    flags.flag("scheduler-name", "default-scheduler", "Only bindings with this schedulerName are handled.")
    flags.add_argument(
        "--plugins",
        action="append",
        metavar="LIST",
        help="* for all, Name to add, -Name to remove. Default: *.",
    )
    flags.switch("enable-empty-workload-propagation", False, "List selected clusters that get no replica.")

    flags.switch("enable-scheduler-estimator", False, "Ask each cluster's estimator for room.")
    flags.switch("disable-scheduler-estimator-in-pull-mode", False, "Do not dial Pull clusters' estimators.")
    flags.flag(
        "scheduler-estimator-timeout", "3s", "An estimator this slow is marked down.", positive_duration
    )
    flags.flag("scheduler-estimator-port", "10352", "The estimators' port.", port)
    flags.flag(
        "scheduler-estimator-service-prefix",
        "karmada-scheduler-estimator",
        "Services are <prefix>-<cluster>.",
    )
    flags.flag("scheduler-estimator-service-namespace", "karmada-system", "The namespace of those Services.")
    flags.flag(
        "scheduler-estimator-service-selector", "", "Find Services by this label selector, not by prefix."
    )
    flags.flag("scheduler-estimator-ca-file", "", "The estimators' CA. Without it, gRPC is plain text.")
    flags.flag("scheduler-estimator-cert-file", "", "The client certificate for estimators.")
    flags.flag("scheduler-estimator-key-file", "", "The key of that certificate.")
    flags.switch("insecure-skip-estimator-verify", False, "Use TLS, but accept any estimator's certificate.")

    flags.flag(
        "estimator-listen-address", "", "Where estimators may dial in, such as :10353.", optional_address
    )
    flags.flag("estimator-listen-cert-file", "", "The certificate that is served there.")
    flags.flag("estimator-listen-key-file", "", "The key of that certificate.")
    flags.flag("estimator-listen-client-ca-file", "", "The CA of the estimators that dial in.")

    flags.switch("enable-descheduler", False, "Move replicas that cannot start to other clusters.")
    flags.flag("descheduling-interval", "2m", "How often to look for them.", positive_duration)
    flags.flag("unschedulable-threshold", "5m", "How long a replica must have been stuck.", duration)

    flags.switch("enable-preemption", False, "Let policies that ask for it lower bindings of lower priority.")
    flags.flag("policy-defaults", "", "Berth's annotations for policies that lack them, as name=value,...")
    flags.flag("rebalance-after", "5m", "How long a cause to rebalance must have held.", duration)
    flags.flag(
        "max-concurrent-moves", "10", "Rebalances and edits that move in steps at once.", positive_count
    )

    flags.switch("leader-elect", True, "Act only while holding the Lease.")
    flags.flag("leader-elect-resource-name", "karmada-scheduler", "The Lease's name.")
    flags.flag("leader-elect-resource-namespace", "karmada-system", "The Lease's namespace.")
    flags.flag(
        "leader-elect-lease-duration",
        "15s",
        "A standby takes a lease unrenewed for this long.",
        positive_duration,
    )
    flags.flag(
        "leader-elect-renew-deadline",
        "10s",
        "A leader that cannot renew stops after this long.",
        positive_duration,
    )
    flags.flag("leader-elect-retry-period", "2s", "How often the leader renews.", positive_duration)

    flags.flag(
        "rate-limiter-base-delay",
        "5ms",
        "The wait after a binding's first error. It doubles.",
        positive_duration,
    )
    flags.flag("rate-limiter-max-delay", "1000s", "The longest that wait gets.", positive_duration)
    flags.flag("rate-limiter-qps", "10", "Retries a second, over all bindings.", positive_number)
    flags.flag("rate-limiter-bucket-size", "100", "Retries allowed at once.", int)
    return flags


def read_flags(arguments: Sequence[str] | None = None) -> argparse.Namespace:
    parser = define_flags()
    flags = parser.read(arguments)
    listening = ("address", "cert-file", "key-file", "client-ca-file")
    parser.together(flags, *(f"estimator-listen-{each}" for each in listening))
    parser.needs(flags, "estimator-listen-address", "enable-scheduler-estimator", "enable-descheduler")
    parser.together(flags, "scheduler-estimator-cert-file", "scheduler-estimator-key-file")
    parser.needs(
        flags,
        "scheduler-estimator-cert-file",
        "scheduler-estimator-ca-file",
        "insecure-skip-estimator-verify",
    )
    if (
        not flags.leader_elect_retry_period
        < flags.leader_elect_renew_deadline
        < flags.leader_elect_lease_duration
    ):
        parser.error("the lease must have --leader-elect-retry-period < -renew-deadline < -lease-duration")
    return flags


def main() -> int:
    flags = read_flags()
    # Name lookups run on libuv's four threads, which a few unreachable estimators would otherwise fill.
    os.environ.setdefault("UV_THREADPOOL_SIZE", "32")
    configure_grpc()
    gc.disable()  # until `run_service`: collecting would take a fifth of the time of these imports
    from berth_kube.service import run_service  # late, so that --help and mistakes answer at once
    from berth_scheduler.service.scheduler import Scheduler

    return run_service(PROGRAM, flags, lambda client: Scheduler(client, flags))
