"""`berth-estimator`: its command line."""

import argparse
import os
from collections.abc import Sequence

from berth_contract.gates import GATES, IGNORED_GATES
from berth_kube.flags import Flags, port, positive_duration
from berth_kube.tls import configure_grpc

PROGRAM = "berth-estimator"


def define_flags() -> Flags:
    flags = Flags(
        PROGRAM, "Tells a scheduler how many replicas fit in one member cluster.", GATES, IGNORED_GATES
    )
    flags.flag("cluster-name", "", "The member cluster's name in Karmada. Required.")
    flags.flag("server-port", "10352", "The gRPC port.", port)
    flags.flag("server-bind-address", "::", "The address that gRPC listens on.")
    flags.flag("grpc-auth-cert-file", "", "The server's certificate. Without it, gRPC is plain text.")
    flags.flag("grpc-auth-key-file", "", "The key of that certificate.")
    flags.flag("grpc-client-ca-file", "", "Clients must present a certificate from this CA.")
    flags.switch("insecure-skip-grpc-client-verify", False, "Accept any client, even with a client CA.")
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
    parser.needs(flags, "grpc-auth-cert-file", "grpc-auth-key-file")
    parser.needs(flags, "grpc-auth-key-file", "grpc-auth-cert-file")
    parser.needs(flags, "grpc-client-ca-file", "grpc-auth-cert-file")
    return flags


def main() -> int:
    flags = read_flags()
    configure_grpc()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from berth_estimator.service.server import Estimator
    from berth_kube.service import run_service

    return run_service(PROGRAM, flags, lambda client: Estimator(client, flags))
