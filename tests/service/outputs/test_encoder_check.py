import numpy as np
import pytest

from weftscan.service.outputs.encoder_check import EncoderCheck


def faults(ours, theirs=None, running=False):
    """The fault after each tenth of a second."""
    check, seen = EncoderCheck(silence_s=5, compare_m=20, slip_percent=3), []
    for tick, travelled_m in enumerate(ours):
        check.add(tick / 10, travelled_m, running, None if theirs is None else theirs[tick])
        seen.append(check.fault)
    return seen


MOVING = np.arange(600) * 0.133


def test_standing_cloth_is_healthy_unless_the_line_says_it_runs():
    assert not any(faults([7.0] * 100))
    seen = faults([7.0] * 100 + [7.1], running=True)
    assert not any(seen[:50])
    assert "no lines" in seen[60]
    assert not seen[-1]


def test_the_machines_length_shows_a_dead_encoder_within_about_a_metre():
    seen = faults(np.minimum(MOVING, MOVING[100]), MOVING)
    assert not any(seen[:105])
    assert all(seen[110:])


@pytest.mark.parametrize(("ratio", "slips"), [(1.0, False), (0.99, False), (0.95, True), (1.05, True)])
def test_slip_beyond_the_tolerance_is_caught(ratio, slips):
    jitter = np.random.default_rng(0).uniform(0, 0.1, MOVING.size)
    assert any(faults(MOVING * ratio + jitter, MOVING, running=True)) == slips


def test_a_counter_that_the_plc_no_longer_advances_is_caught():
    assert "machine counted 0.0 m" in faults(MOVING, np.zeros(MOVING.size))[-1]


def test_a_reset_of_the_machines_length_is_no_fault():
    assert not any(faults(MOVING, MOVING % 30))


def test_running_back_and_forward_again_is_no_fault():
    machine = np.cumsum([0.133] * 100 + [-0.03] * 100 + [0.03] * 100 + [0.133] * 300)
    assert not any(faults(np.maximum.accumulate(machine), machine, running=True))
