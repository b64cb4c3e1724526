import numpy as np
import pytest

from weftscan.service.daemon.keeper.event_log import EVENTS, EventLog
from weftscan.service.daemon.keeper.speed import SpeedMeter


@pytest.mark.parametrize("m_per_min", [1, 5, 80, 320])
def test_the_speed_is_measured_and_slow_cloth_does_not_seem_to_stand(m_per_min):
    pace, step_s = SpeedMeter(), 0.036 * 60 / m_per_min
    for index in range(1, 50):
        pace.advance(0.036, index * step_s, step_s / 2, index * step_s)
    assert not pace.standing(49.9 * step_s)
    assert pace.m_per_min(49.9 * step_s) == pytest.approx(m_per_min)
    assert pace.busy_workers(49.9 * step_s) == pytest.approx(0.5)
    assert pace.standing(49 * step_s + 11) and pace.m_per_min(49 * step_s + 11) == 0


def test_the_latency_percentile_is_rounded_up_by_at_most_one_per_cent():
    pace, latencies = SpeedMeter(), np.random.default_rng(0).gamma(4, 0.01, 5000)
    for latency in latencies:
        pace.note_latency(latency)
    exact = np.quantile(latencies, 0.99, method="inverted_cdf")
    assert exact <= pace.latency_s(0.99) <= 1.01 * exact


def test_only_the_last_events_are_kept():
    news = EventLog()
    for number in range(EVENTS + 10):
        news.announce("defect", 1, number)
    assert [event.serial for event in news.since(EVENTS + 8)] == [EVENTS + 9, EVENTS + 10]
    assert len(news.since(0)) == EVENTS and news.since(10**9) == ()
