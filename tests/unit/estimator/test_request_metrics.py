"""Observations that wait to be made together."""

import pytest
from prometheus_client import REGISTRY

from berth_estimator.service import metrics

PREFIX = "karmada_scheduler_estimator_estimating_"


@pytest.mark.parametrize("calls", [1, 600])
def test_the_first_scrape_after_a_call_shows_it(calls):
    name = f"{calls} calls"
    for _ in range(calls):
        metrics.record_request(name, "success", 0.5)
    assert REGISTRY.get_sample_value(PREFIX + "request_total", {"result": "success", "type": name}) == calls
    for _ in range(calls):
        metrics.record_count(name, 0.5)
    point = {"estimating_plugin_extension_point": name}
    assert (
        REGISTRY.get_sample_value(PREFIX + "plugin_extension_point_duration_seconds_sum", point) == calls / 2
    )
