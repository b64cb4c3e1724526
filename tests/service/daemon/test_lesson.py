"""Lessons that go wrong, in a real daemon."""

import pytest

from benchmarks.rig import Daemon, is_gone, until
from weftscan.service.storage.styles import Styles

pytestmark = pytest.mark.system


def failure(state):
    return next((alarm.message for alarm in state.alarms if alarm.rule == "Teaching failed"), "")


def test_a_lesson_that_hangs_or_is_killed_says_so_and_leaves_the_style_in_use(recording, data):
    def begin(name):
        daemon.link.acknowledge()
        daemon.link.teach(name, 100)
        return until(lambda: daemon.children("teacher"))[0]

    with Daemon(data, recording, speed=10) as daemon:
        before = daemon.run_on(0.1)
        (teacher := begin("hung")).suspend()
        state = daemon.wait_for(failure)
        assert "stuck" in failure(state) and (state.teaching, state.style) == ("", "twill")
        assert state.defects > before.defects and daemon.metric("uninspected_meters_total", "no style") == 0
        until(lambda: is_gone(teacher))

        begin("killed").kill()
        assert "teaching process ended" in failure(daemon.wait_for(failure))

        begin("cut off")
        children = daemon.children()
        daemon.process.kill()
        daemon.process.communicate()
        until(lambda: all(map(is_gone, children)))
        daemon.config.write_text(daemon.config.read_text().replace('style = "twill"', ""))
        daemon.start()
        state = daemon.wait_for(lambda state: state.status == "inspecting")
        assert "stopped while style cut off" in failure(state) and (state.teaching, state.style) == ("", "twill")
    assert Styles(data).names() == ["twill"]
