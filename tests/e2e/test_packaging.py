"""What a newcomer runs first: the installed commands, and the demo."""

import os
import re
import signal
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from berth_sandbox.process import Process, wait_for
from berth_sandbox.servers import script
from tests.support.commands import EXAMPLES, berth


def test_the_wheel_holds_all_that_its_commands_need(tmp_path):
    wheel = next(WheelBuilder(str(EXAMPLES.parent)).build(directory=str(tmp_path), versions=["standard"]))
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    # Without `site`, the checkout's editable install is not on the path, though the dependencies are.
    env = os.environ | {"PYTHONPATH": f"{tmp_path / 'site'}:{sysconfig.get_path('purelib')}"}

    def run(name, *arguments, also="pass"):
        code = f"import sys, importlib.metadata as m; {also}; "
        code += f"sys.exit(m.entry_points(group='console_scripts')['{name}'].load()())"
        return subprocess.check_output(
            [sys.executable, "-S", "-c", code, *arguments], cwd=tmp_path, env=env, text=True
        )

    assert (
        run("berth", "plan", "-f", EXAMPLES, also="import berth_cli.inputs.live")
        == berth("plan", "-f", EXAMPLES).out
    )
    assert run("kubectl-berth", "--version").startswith("berth ")
    for service, module in ("scheduler", "scheduler"), ("estimator", "server"):
        assert run(f"berth-{service}", "version", also=f"import berth_{service}.service.{module}").startswith(
            f"berth-{service} "
        )


def test_the_demo_places_the_examples_and_leaves_no_process_even_if_killed(tmp_path):
    env = {"TMPDIR": str(tmp_path), "PYTHONUNBUFFERED": "1"}
    demo = Process([script("berth"), "demo", EXAMPLES, "--keep"], tmp_path / "demo.log", env)
    try:
        demo.wait_until(lambda: "are scheduled too" in demo.output(), 180)
        children = Path(f"/proc/{demo.pid}/task/{demo.pid}/children").read_text().split()
        shown = demo.output()
        kubeconfig = shown.partition("KUBECONFIG=")[2].split()[0]
        assert "It is settled" in berth("explain", "cache", "-n", "shop", f"--kubeconfig={kubeconfig}").out
    finally:
        demo.stop(signal.SIGKILL)
    assert "A status summary would have misplaced it: 1 in dublin, which has room for 0." in shown
    assert "The scheduler placed frankfurt 3; kube-scheduler bound 3 of 3 pods." in shown
    assert shown.count("The scheduler placed") == 5
    failback = shown.partition("dublin recovers")[2].partition("Still running")[0]
    assert min(map(int, re.findall(r"(\d+) of 6", failback))) == 6
    assert failback.strip().endswith("6 of 6  dublin 6")
    assert len(children) == 15
    wait_for(lambda: not any(map(is_running, children)), "the demo's processes to end")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
