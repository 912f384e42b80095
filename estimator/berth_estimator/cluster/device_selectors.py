"""Which devices a selector accepts. It is run once for all the devices that differ in nothing it reads."""

import re
import time
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from berth_estimator.cluster.cel import MissingField, NotJudged, compile_selector, too_costly, without_strings
from berth_estimator.cluster.inventory import Inventory
from berth_estimator.cluster.labels import Mask, distinct
from berth_estimator.cluster.slices import DRIVER, FIELDS, SHAREABLE
from berth_kube.model import Labels

#: A selector that takes longer than this over all devices is given up for good.
MAX_CPU_SECONDS = 0.25

# An index that is not one string literal, by which a selector could read a field that it does not name.
_COMPUTED_INDEX = re.compile(r'(?<!\bin)(?<=[\w\])])\s*\[(?!\??\s*""\s*\])')


class Verdicts(NamedTuple):
    accepted: Mask
    #: The devices that lack a field that it reads, and one such field.
    failing: Mask
    missing: str


class DeviceSelectors:
    def __init__(self, devices: Inventory) -> None:
        self._selector = lru_cache(maxsize=256)(lambda expression: _Selector(devices, expression))

    def verdicts(self, expression: str) -> Verdicts:
        """By slot. Raises NotJudged."""
        return self._selector(expression).verdicts()


class _Selector:
    def __init__(self, devices: Inventory, expression: str) -> None:
        self._devices = devices
        self._expression = expression
        self._is_too_costly = False
        self._latest: tuple[int, Verdicts | str] | None = None
        # By the values that it reads: whether it accepts them, or the field that is missing.
        self._known: dict[tuple[tuple[str, str], ...], bool | str] = {}

    def verdicts(self) -> Verdicts:
        if self._latest is None or (self._latest[0] != self._devices.version and not self._is_too_costly):
            try:
                self._latest = self._devices.version, self._judge()
            except NotJudged as error:
                self._latest = self._devices.version, str(error)
        if isinstance(self._latest[1], str):
            raise NotJudged(self._latest[1])
        return self._latest[1]

    def _judge(self) -> Verdicts:
        accepts, labels = compile_selector(self._expression), self._devices.labels
        keys = [DRIVER, FIELDS, SHAREABLE, *self._fields_read()]
        examples, kind_of = distinct([labels.column(key).codes for key in keys])
        before, self._known, deadline = self._known, {}, time.thread_time() + MAX_CPU_SECONDS

        def judge(device: Labels) -> bool | str:
            seen = tuple([(key, device[key]) for key in keys if key in device])
            if (verdict := before.get(seen)) is None:
                if time.thread_time() > deadline:
                    self._is_too_costly = True
                    raise too_costly(self._expression)
                try:
                    verdict = bool(device) and accepts(device)
                except MissingField as error:
                    verdict = str(error)
            self._known[seen] = verdict
            return verdict

        verdicts = [judge(labels.rows[slot]) for slot in examples.tolist()]
        return Verdicts(
            np.array([each is True for each in verdicts], np.bool_).take(kind_of),
            np.array([isinstance(each, str) for each in verdicts], np.bool_).take(kind_of),
            next((each for each in verdicts if isinstance(each, str)), ""),
        )

    def _fields_read(self) -> list[str]:
        layouts = self._devices.labels.column(FIELDS).code_of
        fields = sorted({key for layout in layouts if layout for key in layout.split()})
        if "\\" in self._expression or _COMPUTED_INDEX.search(without_strings(self._expression)):
            return fields
        words = set(re.findall(r"\w+", self._expression))
        return [key for key in fields if key.rpartition("/")[2] in words]
