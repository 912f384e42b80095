"""A made-up kind, for tests of the informer."""

from typing import Any

import msgspec

from berth_kube.informer import Informer
from berth_kube.model import Object, Resource

WIDGETS = "/api/v1/widgets"


class Widget(Object, frozen=True):
    size: int = 0
    raw: msgspec.Raw = msgspec.Raw(b"null")
    anything: Any = None


def informer_of(client, plural="widgets", shrink=lambda found: found.size, **options):
    return Informer(client, Resource("v1", plural, plural), Widget, shrink, **options)


def changes_of(informer):
    changes = []
    informer.handlers.append(lambda *change: changes.append(change))
    return changes
