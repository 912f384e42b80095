"""Runs a device selector, with Kubernetes' quantity and semver functions. The CEL runtime is an extra.

Quantities and versions are bytes to CEL, spelt so that equal values are equal bytes.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from berth_estimator.cluster.slices import DRIVER, SHAREABLE, quantity_value
from berth_kube.model import Labels

#: As the API server has it.
MAX_LENGTH = 10 * 1024
#: The runtime bounds loops and depth, but not how fast strings and lists grow.
MAX_CONCATENATIONS = 4

_STRING = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")
_MULTIPLYING = re.compile(r"\b(replace|format|join)\b")
_VERSION = re.compile(r"(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([-.\w]+))?(?:\+[-.\w]+)?", re.ASCII)


class NotJudged(Exception):
    """Says what was not, and why."""


class MissingField(Exception):
    """The selector reads something that the device lacks, which is an error to kube-scheduler too."""


def without_strings(expression: str) -> str:
    return _STRING.sub('""', expression)


def compile_selector(expression: str) -> Callable[[Labels], bool]:
    """Both this and its result raise NotJudged."""
    code = without_strings(expression) if len(expression) <= MAX_LENGTH else None
    if code is None or code.count("+") > MAX_CONCATENATIONS or _MULTIPLYING.search(code):
        raise too_costly(expression)
    try:
        compiled = _environment().compile(expression)
    except ImportError:
        raise NotJudged("device selectors, since the extra `cel` is not installed") from None
    except RuntimeError:
        raise _unsupported(expression) from None
    # To Kubernetes an unknown domain is an empty map, so whatever could name one must be there.
    domains = {literal[1:-1] for literal in _STRING.findall(expression)}
    domains.update(re.findall(r"(?:attributes|capacity)\s*\.\s*(\w+)", code))

    def accepts(device: Labels) -> bool:
        try:
            verdict = compiled.eval(data={"device": _as_data(device, domains)}).value()
        except (RuntimeError, ValueError):
            raise _unsupported(expression) from None
        if isinstance(verdict, bool):
            return verdict
        if missing := re.fullmatch(r'NOT_FOUND: Key not found in map : "(\w+)"', str(verdict)):
            raise MissingField(missing[1])
        raise _unsupported(expression)

    return accepts


def too_costly(expression: str) -> NotJudged:
    return NotJudged(f"the device selector {expression[:60]!r}, which is too costly")


def _unsupported(expression: str) -> NotJudged:
    return NotJudged(f"the device selector {expression[:60]!r}, which Berth cannot evaluate")


def _as_data(device: Labels, domains: set[str]) -> dict[str, Any]:
    data: dict[str, Any] = {field: {domain: {} for domain in domains} for field in ("attributes", "capacity")}
    for key, value in device.items():
        if "/" in key:
            field, domain, name = key.split("/", 2)
            data[field].setdefault(domain, {})[name] = _READERS[value[0]](value[1:])
    return data | {"driver": device[DRIVER], "allowMultipleAllocations": SHAREABLE in device}


def _quantity(text: str) -> bytes:
    return quantity_value(text).encode()


def _version(text: str) -> bytes:
    if not _VERSION.fullmatch(text):
        raise ValueError("not a version")
    return b"v" + text.partition("+")[0].encode()


_READERS: dict[str, Callable[[str], object]] = {
    "b": lambda text: text == "True",
    "i": int,
    "s": str,
    "v": _version,
    "q": lambda text: f"q{text}".encode(),
    "?": int,  # raises ValueError
}


def _rank(value: bytes) -> tuple[Any, ...]:
    """A release comes after its prereleases, and in those a number comes before a word."""
    if not (version := _VERSION.fullmatch(value[1:].decode())):
        return (int(value[1:]),)
    parts = version[4].split(".") if version[4] else []
    prerelease = [(0, int(part)) if part.isdecimal() else (1, part) for part in parts]
    return *map(int, version.groups()[:3]), not parts, prerelease


def _compare(one: bytes, other: bytes) -> int:
    if one[0] != other[0]:
        raise ValueError("a quantity and a version")
    return (_rank(one) > _rank(other)) - (_rank(one) < _rank(other))


def _whole(quantity: bytes) -> int:
    whole, thousandths = divmod(int(quantity[1:]), 1000)
    if thousandths:
        raise ValueError("not an integer")
    return whole


@cache
def _environment() -> Any:
    from cel_expr_python import cel  # large, and most clusters never need it
    from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings

    text, value, number, truth = cel.Type.STRING, cel.Type.BYTES, cel.Type.INT, cel.Type.BOOL
    table: dict[str, tuple[list[Any], Any, Callable[..., object]]] = {
        "quantity": ([text], value, _quantity),
        "semver": ([text], value, _version),
        "compareTo": ([value, value], number, _compare),
        "isGreaterThan": ([value, value], truth, lambda one, other: _compare(one, other) > 0),
        "isLessThan": ([value, value], truth, lambda one, other: _compare(one, other) < 0),
        "asInteger": ([value], number, _whole),
        "asApproximateFloat": ([value], cel.Type.DOUBLE, lambda quantity: int(quantity[1:]) / 1000),
        "major": ([value], number, lambda version: _rank(version)[0]),
        "minor": ([value], number, lambda version: _rank(version)[1]),
        "patch": ([value], number, lambda version: _rank(version)[2]),
    }
    return cel.NewEnv(
        variables={"device": cel.Type.Map(text, cel.Type.DYN)},
        extensions=[ext_bindings.ExtBindings(), ext_optional.ExtOptional(), ext_strings.ExtStrings()],
        functions=[
            cel.FunctionDecl(name, [cel.Overload(name, result, takes, takes[0] == value, function)])
            for name, (takes, result, function) in table.items()
        ],
    )
