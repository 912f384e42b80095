"""The documents in a YAML or JSON file, each as JSON."""

import json
import re
from collections import Counter
from itertools import pairwise

import msgspec
import ryaml

#: Aliases can make a small file stand for a vast one.
MAX_VALUES_ADDED_BY_ALIASES = 1_000_000

_BETWEEN_JSON_DOCUMENTS = re.compile(rb"\}\r?\n\s*\{")
_SEPARATOR_OR_KIND = re.compile(r"\n(?:(---)|kind:)")
_MARKED_ERROR = re.compile(r"\w+ error: line (\d+) column \d+: (.*)")
_TEMPLATE_ACTION = re.compile(r"^[^#'\"\n]*\{\{", re.MULTILINE)

# ryaml has kubectl's grammar but PyYAML's types. These find the bare words on which the two disagree.
_ENDS = r"(?=[ \t]*(?:[\r\n,\]}]|\Z)|[ \t]+#)"
_CLOCK_OR_DATE = r"\d+(?::[0-5]?\d)+(?:\.\d*)?|\d{4}-\d\d-\d\d"
_ODD_VALUE = re.compile(rf": +(?:({_CLOCK_OR_DATE})|(?<!name: )([yYnN])){_ENDS}")
_EQUALS_SIGN = re.compile(rf"=(?:(?<=[-:,] =)|(?<=[\[,]=)){_ENDS}")
_ANCHOR_OR_ALIAS = re.compile(r"(?<!\S)#.*|(?<![^\s\[{,])([&*])([\w-]+)(?![^\s,\]}])")


def documents(data: bytes) -> list[bytes | msgspec.Raw]:
    """Raises ValueError."""
    try:
        starts = [0, *(gap.end() - 1 for gap in _BETWEEN_JSON_DOCUMENTS.finditer(data)), len(data)]
        return [msgspec.json.decode(data[start:end], type=msgspec.Raw) for start, end in pairwise(starts)]
    except (msgspec.DecodeError, RecursionError):  # YAML takes in JSON too, and says where a mistake is
        return _from_yaml(data.decode(json.detect_encoding(data)))


def _from_yaml(text: str) -> list[bytes | msgspec.Raw]:
    try:
        found = ryaml.loads_all(_as_kubectl_reads(text))
        _refuse_joined_documents(text)
        if "&" in text and _size(found, {}) > len(text) + MAX_VALUES_ADDED_BY_ALIASES:
            raise ValueError(f"its aliases expand to more than {MAX_VALUES_ADDED_BY_ALIASES} values")
        return [_as_json(each) for each in found]
    except TypeError:
        raise ValueError("holds a key or a tag that JSON cannot") from None
    except RecursionError:
        raise ValueError("nested too deeply, or an alias refers to itself") from None
    except ryaml.InvalidYamlError as error:
        if action := _TEMPLATE_ACTION.search(text):
            line = _line_of(text, action.end())
            raise ValueError(f"line {line}: is a template; run helm template, and give its output") from None
        marked = _MARKED_ERROR.fullmatch(str(error))
        raise ValueError(
            f"line {marked[1]}: {marked[2]}" if marked else f"not YAML or JSON: {error}"
        ) from None


def _as_kubectl_reads(text: str) -> str:
    """`22:00`, dates and `=` are text, `y` and `n` are booleans, and an anchor may be defined again."""
    text = _ODD_VALUE.sub(lambda odd: f": !!str {odd[1]}" if odd[1] else f": {odd[2] in 'yY'}", text)
    text = _EQUALS_SIGN.sub("!!str =", text)
    definitions = Counter[str]()

    def numbered(found: re.Match[str]) -> str:
        definitions[found[2]] += found[1] == "&"
        return found[0] + (f"--{definitions[found[2]]}" if definitions[found[2]] > 1 else "")

    return _ANCHOR_OR_ALIAS.sub(numbered, text) if re.search(r"&(?<![^\s\[{,]&)\w", text) else text


def _as_json(document: object) -> bytes:
    try:
        return msgspec.json.encode(document)
    except TypeError:  # such as the key `on`, which is a boolean
        return json.dumps(document, default=str).encode()


def _refuse_joined_documents(text: str) -> None:
    """The later keys would win, and the earlier object would vanish without a word."""
    has_kind = text.startswith("kind:")
    for found in _SEPARATOR_OR_KIND.finditer(text):
        if has_kind and not found[1]:
            line = _line_of(text, found.end())
            raise ValueError(f"line {line}: kind is given twice; is a --- missing above this object?")
        has_kind = not found[1]


def _line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _size(value: object, known: dict[int, int]) -> int:
    if not isinstance(value, dict | list):
        return 1
    if id(value) not in known:
        parts = value.values() if isinstance(value, dict) else value
        known[id(value)] = 1 + sum([_size(each, known) for each in parts])
    return known[id(value)]
