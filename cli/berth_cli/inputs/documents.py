"""The documents in a YAML or JSON file, each as JSON."""

import json
import re
from contextlib import suppress

import msgspec
import ryaml
import yaml

MAX_DEPTH = 200
LARGE_FILE_BYTES = 200_000
#: Aliases can make a small file stand for a vast one.
MAX_VALUES_ADDED_BY_ALIASES = 1_000_000

_BETWEEN_JSON_DOCUMENTS = re.compile(rb"(?<=\})\r?\n\s*(?=\{)")


class _Loader(yaml.CSafeLoader):
    _depth = 0

    def descend_resolver(self, *_: object) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:  # libyaml would overflow the C stack
            raise ValueError(f"nested more than {MAX_DEPTH} deep")

    def ascend_resolver(self) -> None:
        self._depth -= 1


# To Kubernetes these are text.
for _tag in ("timestamp", "value", "binary"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def documents(data: bytes) -> list[bytes | msgspec.Raw]:
    """Raises ValueError."""
    try:
        return [msgspec.json.decode(each, type=msgspec.Raw) for each in _BETWEEN_JSON_DOCUMENTS.split(data)]
    except (msgspec.DecodeError, RecursionError):
        return _from_yaml(data)  # which takes in JSON too, and says on which line a mistake is


def _from_yaml(data: bytes) -> list[bytes | msgspec.Raw]:
    try:
        found = _parse_yaml(data)
        if b"&" in data and _size(found, {}) > len(data) + MAX_VALUES_ADDED_BY_ALIASES:
            raise ValueError(f"its aliases expand to more than {MAX_VALUES_ADDED_BY_ALIASES} values")
        return [json.dumps(each, default=lambda moment: moment.isoformat()).encode() for each in found]
    except (TypeError, AttributeError):
        raise ValueError("holds a key or a tag that JSON cannot") from None
    except RecursionError:
        raise ValueError("nested too deeply, or an alias refers to itself") from None
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"{line}{error.problem} {error.context or ''}".strip()) from None
    except yaml.YAMLError as error:
        raise ValueError(f"not YAML or JSON: {str(error).splitlines()[0]}") from None


def _parse_yaml(data: bytes) -> list[object]:
    """ryaml is eight times faster, but refuses some text that Kubernetes takes, such as a bare `=`."""
    if len(data) > LARGE_FILE_BYTES:
        with suppress(ValueError, yaml.YAMLError):
            return ryaml.loads_all(data)
    return list(yaml.load_all(data, _Loader))


def _size(value: object, known: dict[int, int]) -> int:
    if not isinstance(value, dict | list):
        return 1
    if id(value) not in known:
        parts = value.values() if isinstance(value, dict) else value
        known[id(value)] = 1 + sum([_size(each, known) for each in parts])
    return known[id(value)]
