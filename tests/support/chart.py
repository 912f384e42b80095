"""Renders the Helm chart."""

import json
import subprocess
from pathlib import Path

import yaml

from berth_sandbox.assets import binary

DEPLOY = Path(__file__).parents[2] / "deploy"


def render(values, *options):
    command = [
        binary("helm"),
        "template",
        "berth",
        DEPLOY / "chart",
        "-n",
        "karmada-system",
        "-f",
        "-",
        *options,
    ]
    result = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, check=False)
    if result.returncode:
        raise ValueError(result.stderr)
    return [each for each in yaml.safe_load_all(result.stdout) if each]


def rbac(name):
    return list(yaml.safe_load_all((DEPLOY / "rbac" / f"{name}.yaml").read_text()))
