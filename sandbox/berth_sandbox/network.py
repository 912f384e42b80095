"""A network with only loopback, since Karmada's estimator listens on every interface.

`python -m berth_sandbox.network COMMAND...` runs a command in one.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

from berth_sandbox.assets import PACKAGES, binary

_ISOLATED = "BERTH_ISOLATED_NETWORK"
_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41


def isolate_network() -> None:
    """Call it before any thread starts."""
    for name in PACKAGES:  # while there is still a network
        binary(name)
    user, group, libc = os.getuid(), os.getgid(), ctypes.CDLL(None, use_errno=True)
    if libc.unshare(_NEW_NETWORK | (_NEW_USER if user else 0)):
        raise SystemExit(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
    if user:
        for name, line in (
            ("setgroups", "deny"),
            ("uid_map", f"{user} {user} 1"),
            ("gid_map", f"{group} {group} 1"),
        ):
            Path("/proc/self", name).write_text(line)
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP_AND_RUNNING))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ[_ISOLATED] = _namespace()


def is_isolated() -> bool:
    return os.environ.get(_ISOLATED) == _namespace()


def _namespace() -> str:
    return str(Path("/proc/self/ns/net").readlink())


if __name__ == "__main__":
    isolate_network()
    os.execvp(sys.argv[1], sys.argv[1:])
