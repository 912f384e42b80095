"""Go-style command lines, so that Karmada's manifests start Berth unchanged."""

import argparse
import sys
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from itertools import permutations
from typing import Any, NoReturn

import durationpy

#: Karmada's flags that mean nothing here, and whether each is a boolean. They are accepted and logged.
IGNORED = {
    "add-dir-header": True,
    "alsologtostderr": True,
    "enable-pprof": True,
    "log-backtrace-at": False,
    "log-dir": False,
    "log-file": False,
    "log-file-max-size": False,
    "log-flush-frequency": False,
    "log-json-info-buffer-size": False,
    "log-json-split-stream": True,
    "log-text-info-buffer-size": False,
    "log-text-split-stream": True,
    "logtostderr": True,
    "one-output": True,
    "parallelism": False,
    "profiling-bind-address": False,
    "skip-headers": True,
    "skip-log-headers": True,
    "stderrthreshold": False,
    "vmodule": False,
}

_SWITCH: dict[str, Any] = {"nargs": "?", "const": True}


def boolean(text: str) -> bool:
    if text.lower() not in ("1", "t", "true", "0", "f", "false"):
        raise ValueError(text)
    return text.lower() in ("1", "t", "true")


def duration(text: str) -> float:
    seconds: float = durationpy.from_str(text).total_seconds()
    if seconds < 0:
        raise ValueError(text)
    return seconds


def positive_duration(text: str) -> float:
    if not (seconds := duration(text)):
        raise ValueError(text)
    return seconds


def positive_number(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


def address(text: str) -> tuple[str, int] | None:
    """`host:port`, where no host means every interface. `0` means none at all."""
    if text == "0":
        return None
    host, colon, number = text.rpartition(":")
    if not colon:
        raise ValueError(text)
    return host.strip("[]"), port(number)


def optional_address(text: str) -> tuple[str, int] | None:
    return address(text) if text else None


def _gate_settings(known: Collection[str], text: str) -> list[tuple[str, bool]]:
    settings = []
    for pair in filter(None, text.replace(" ", "").split(",")):
        name, _, value = pair.partition("=")
        if name not in known:
            raise argparse.ArgumentTypeError(f"unknown feature gate {name!r}")
        try:
            settings.append((name, boolean(value)))
        except ValueError:
            raise argparse.ArgumentTypeError(f"{name} must be true or false") from None
    return settings


def gates_argument(gates: Mapping[str, str], ignored: Collection[str]) -> dict[str, Any]:
    """The options of `--feature-gates`, for argparse."""
    settings = partial(_gate_settings, {*gates, *gates.values(), *ignored})
    return {"type": settings, "action": "extend", "default": [], "metavar": "NAME=BOOL,..."}


def enabled_gates(gates: Mapping[str, str], settings: Sequence[tuple[str, bool]]) -> frozenset[str]:
    given = dict(settings)
    return frozenset(gate for gate, stage in gates.items() if given.get(gate, given.get(stage, True)))


class Flags(argparse.ArgumentParser):
    """Holds the flags that both services have. `gates` gives the class of each gate that has an effect."""

    def __init__(
        self, program: str, description: str, gates: Mapping[str, str], ignored_gates: Collection[str]
    ) -> None:
        self._gates, self._ignored_gates = gates, set(ignored_gates)
        super().__init__(program, f"{program} [flags]", description, allow_abbrev=False)
        self.flag("kubeconfig", "", "Path to a kubeconfig. Without it: $KUBECONFIG, then the pod's account.")
        self.flag("master", "", "API server address, overriding the kubeconfig's.")
        self.flag("kube-api-qps", "0", "API requests a second. 0 leaves the pace to the server.", float)
        self.flag("kube-api-burst", "60", "Requests allowed at once under --kube-api-qps.", int)
        self.flag("metrics-bind-address", ":8080", "Serves /metrics. 0 turns it off.", address)
        self.flag(
            "health-probe-bind-address", ":10351", "Serves /healthz and /readyz. 0 turns it off.", address
        )
        self.flag("bind-address", "", "With --secure-port, the older form of the two flags above.")
        self.add_argument("--secure-port", type=port, metavar="PORT", help="See --bind-address.")
        self.flag("logging-format", "text", "text or json.", choices=("text", "json"))
        self.add_argument("-v", "--v", type=int, default=0, help="Verbosity. 4 and above logs each decision.")
        all_on = f"All are on by default: {', '.join(gates)}."
        self.add_argument("--feature-gates", **gates_argument(gates, ignored_gates), help=all_on)
        self.add_argument("command", nargs="?", choices=["version"], help="Print the version and exit.")
        for name, is_switch in IGNORED.items():
            self.add_argument(f"--{name}", help=argparse.SUPPRESS, **(_SWITCH if is_switch else {}))

    def flag(self, name: str, default: str, help: str, kind: Any = str, **options: Any) -> None:
        shown = f"{help} Default: {default}." if default else help
        metavar = "STRING" if kind is str else kind.__name__.rpartition("_")[2].upper()
        self.add_argument(f"--{name}", type=kind, default=default, metavar=metavar, help=shown, **options)

    def switch(self, name: str, default: bool, help: str) -> None:
        self.flag(name, str(default).lower(), help, boolean, **_SWITCH)

    def needs(self, flags: argparse.Namespace, given: str, *any_of: str) -> None:
        """Half a set of TLS flags must never mean plain text."""
        values = vars(flags)
        if values[given.replace("-", "_")] and not any(values[name.replace("-", "_")] for name in any_of):
            self.error(f"--{given} needs " + " or ".join(f"--{name}" for name in any_of))

    def together(self, flags: argparse.Namespace, *names: str) -> None:
        for given, other in permutations(names, 2):
            self.needs(flags, given, other)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\nSee '{self.prog} --help'.\n")

    def read(self, arguments: Sequence[str] | None = None) -> argparse.Namespace:
        """Adds `gates`, the names of those that are on, and `ignored`, the given flags that do nothing."""
        flags = self.parse_args(
            [_dashed(each) for each in (sys.argv[1:] if arguments is None else arguments)]
        )
        if flags.command == "version":
            print(self.prog, version("berth-scheduler"))
            self.exit()
        given = dict(flags.feature_gates)
        flags.gates = enabled_gates(self._gates, flags.feature_gates)
        flags.ignored = [
            f"--{name}" for name in IGNORED if getattr(flags, name.replace("-", "_")) is not None
        ]
        flags.ignored += sorted(self._ignored_gates & given.keys())
        if flags.bind_address or flags.secure_port is not None:
            both = flags.bind_address, 10351 if flags.secure_port is None else flags.secure_port
            flags.metrics_bind_address = flags.health_probe_bind_address = both
        return flags


def _dashed(argument: str) -> str:
    """Kubernetes programs take `--log_dir` for `--log-dir`."""
    name, equals, value = argument.partition("=")
    return name.replace("_", "-") + equals + value if name.startswith("--") else argument
