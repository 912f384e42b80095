"""One line for each thing that happens, as logfmt or JSON, on standard error."""

import logging
import sys

import structlog
from structlog.typing import EventDict

from berth_kube.text import inert

DEBUG_VERBOSITY = 4


def configure(log_format: str, verbosity: int) -> None:
    stamp = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="ts"),
        structlog.processors.format_exc_info,
        structlog.processors.EventRenamer("msg"),
        _make_inert,
    ]
    render = (
        structlog.processors.JSONRenderer()
        if log_format == "json"
        else structlog.processors.LogfmtRenderer(key_order=["ts", "level", "msg"], bool_as_flag=False)
    )
    structlog.configure(
        processors=[*stamp, render],  # type: ignore[list-item]
        wrapper_class=structlog.make_filtering_bound_logger(
            logging.DEBUG if verbosity >= DEBUG_VERBOSITY else logging.INFO
        ),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    # Libraries stay at WARNING whatever the verbosity: their debug output includes headers.
    libraries = logging.StreamHandler()
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=stamp))  # type: ignore[arg-type]
    logging.basicConfig(level=logging.WARNING, handlers=[libraries], force=True)
    # It logs an exec plugin's failure before raising it, and we report it then.
    logging.getLogger("kubernetes_asyncio").setLevel(logging.CRITICAL)


def _make_inert(_logger: object, _level: str, entry: EventDict) -> EventDict:
    for key, value in entry.items():
        if key == "exception":  # both formats escape the breaks between a traceback's lines
            entry[key] = "\n".join(map(inert, str(value).split("\n")))
        elif not isinstance(value, int | float | None):
            entry[key] = inert(str(value))
    return entry
