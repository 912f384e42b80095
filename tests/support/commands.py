"""Runs the `berth` command in this process, on objects saved as files."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from berth_cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def planned(self):
        return {each["workload"].partition("/")[2]: each["planned"] for each in self.json["workloads"]}


def berth(*arguments):
    out, err = StringIO(), StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([str(each) for each in arguments])
    return Result(status, out.getvalue(), err.getvalue())


def saved(folder, **files):
    """Writes each list of objects to a file of that name, and returns the flag that reads them all."""
    for name, objects in files.items():
        (folder / f"{name}.json").write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        )
    return f"--filename={folder}"
