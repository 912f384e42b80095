"""`berth-estimator`: its command line."""

import argparse
import gc
import os
from collections.abc import Sequence

from berth_contract.gates import GATES, IGNORED_GATES
from berth_kube.flags import Flags, optional_address, port, positive_duration
from berth_kube.tls import configure_grpc

PROGRAM = "berth-estimator"
SERVER_PORT = 10352


def define_flags() -> Flags:
    flags = Flags(
        PROGRAM, "Tells a scheduler how many replicas fit in one member cluster.", GATES, IGNORED_GATES
    )
    flags.flag("cluster-name", "", "The member cluster's name in Karmada. Required.")
    flags.add_argument(
        "--server-port",
        type=port,
        metavar="PORT",
        help=f"The gRPC port. Default: {SERVER_PORT}, or none with --scheduler-address.",
    )
    flags.flag("server-bind-address", "::", "The address that gRPC listens on.")
    flags.flag("grpc-auth-cert-file", "", "The server's certificate. Without it, gRPC is plain text.")
    flags.flag("grpc-auth-key-file", "", "The key of that certificate.")
    flags.flag("grpc-client-ca-file", "", "Clients must present a certificate from this CA.")
    flags.switch("insecure-skip-grpc-client-verify", False, "Accept any client, even with a client CA.")
    flags.flag("scheduler-address", "", "Dial out to the schedulers at this host:port.", optional_address)
    flags.flag("scheduler-ca-file", "", "The CA of the schedulers' certificate.")
    flags.flag("scheduler-cert-file", "", "The client certificate for schedulers. It names the cluster.")
    flags.flag("scheduler-key-file", "", "The key of that certificate.")
    flags.flag(
        "max-cache-age",
        "1m",
        "Stop answering when cut off from the cluster for this long.",
        positive_duration,
    )
    return flags


def read_flags(arguments: Sequence[str] | None = None) -> argparse.Namespace:
    parser = define_flags()
    flags = parser.read(arguments)
    if not flags.cluster_name:
        parser.error("--cluster-name is required")
    parser.together(flags, "grpc-auth-cert-file", "grpc-auth-key-file")
    parser.needs(flags, "grpc-client-ca-file", "grpc-auth-cert-file")
    parser.together(flags, *(f"scheduler-{each}" for each in ("address", "ca-file", "cert-file", "key-file")))
    if flags.scheduler_address and not flags.scheduler_address[0]:
        parser.error("--scheduler-address needs a host")
    if flags.server_port is None and not flags.scheduler_address:
        flags.server_port = SERVER_PORT
    return flags


def main() -> int:
    flags = read_flags()
    configure_grpc()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # until `run_service`: collecting would take a fifth of the time of these imports
    from berth_estimator.service.server import Estimator
    from berth_kube.service import run_service

    return run_service(PROGRAM, flags, lambda client: Estimator(client, flags))
