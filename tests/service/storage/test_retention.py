import sqlite3
from types import SimpleNamespace

import numpy as np
import pytest

from weftscan.drivers.recording import RecordingWriter
from weftscan.drivers.source import Calibration, CameraCalibration, Scale, Strip
from weftscan.service.acquisition.recorder import RecordingSettings
from weftscan.service.cutting.settings import CutSettings
from weftscan.service.reports.issuing import Proposal
from weftscan.service.storage import retention
from weftscan.service.storage.overview import overview
from weftscan.service.storage.reserve import reserve_size
from weftscan.service.storage.settings import RetentionSettings
from weftscan.service.storage.writer import RollWriter


class Mill:
    """Three rolls with a picture and a recording each: an ordinary one, one on hold and one still open."""

    def __init__(self, loom, store, folder, monkeypatch):
        self.store, self.folder, self.now = store, folder, 1.8e9
        monkeypatch.setattr(retention, "time", SimpleNamespace(time=lambda: self.now))
        self.rolls = [loom.roll(store, loom.defect(1, 100)) for _ in range(2)]
        store.hold(self.rolls[1], True)
        running = RollWriter.start(store, loom.style)
        loom.commit(running, loom.band(0, loom.defect(1, 100)))
        self.rolls.append(running.roll_id)
        for roll_id in (*self.rolls, "foreign"):
            with RecordingWriter(folder / str(roll_id), Calibration(Scale(1, 1), (CameraCalibration(512),))) as writer:
                writer.add(Strip(0, 0, np.zeros((256, 512), np.uint8)))
        for roll_id in self.rolls:
            store.attach_recording(roll_id, str(roll_id))

    def run(self, days=1, budget_gb=100, **settings):
        """Let days pass, and return which rolls still have their recording and their picture."""
        limits = RetentionSettings(**{"reserve_mb": 1, "least_free_mb": 0} | settings)
        cleaner = retention.Retention(
            self.store, limits, RecordingSettings(folder=self.folder, budget_gb=budget_gb, least_free_gb=0)
        )
        for _ in range(days):
            self.now += retention.DAY_S
            while cleaner.step():
                pass
        assert (self.folder / "foreign").exists()
        recordings = [(self.folder / str(roll_id)).exists() for roll_id in self.rolls]
        return recordings, [self.store.picture(roll_id, 1) is not None for roll_id in self.rolls]


ALL, SPARED = [True, True, True], [False, True, True]


@pytest.fixture
def mill(loom, store, tmp_path, monkeypatch):
    return Mill(loom, store, tmp_path / "recordings", monkeypatch)


def test_a_hold_on_a_piece_keeps_the_recording_of_its_whole_roll(mill, store):
    piece = Proposal(store, mill.rolls[0], CutSettings(5, 10)).accept().pieces[0].id
    store.hold(piece, True)
    assert mill.run(9)[0] == ALL
    store.hold(piece, False)
    assert mill.run(1)[0] == SPARED


def test_recordings_go_first_pictures_last_and_the_record_never(mill, store):
    before = store.roll(mill.rolls[0])
    assert mill.run(7, picture_days=20) == (ALL, ALL)
    assert mill.run(13, picture_days=20) == (SPARED, ALL)
    assert mill.run(1, picture_days=20) == (SPARED, SPARED)
    assert overview(store, mill.rolls[0]) is None and store.roll(mill.rolls[0]) == before
    assert reserve_size(store.data) == 10**6


@pytest.mark.parametrize("days", [400, -400])
def test_a_step_of_the_clock_deletes_nothing(mill, days):
    mill.run()
    mill.now += days * retention.DAY_S
    assert mill.run() == (ALL, ALL)
    assert mill.run(7) == (SPARED, ALL)


def test_a_full_disk_takes_recordings_at_once_but_no_young_pictures(mill):
    assert mill.run(least_free_mb=10**12, least_picture_days=2) == (SPARED, ALL)
    assert mill.run(2, least_free_mb=10**12, least_picture_days=2) == (SPARED, SPARED)


def test_room_is_made_for_the_recorder(mill):
    assert mill.run(budget_gb=0.0005) == (SPARED, ALL)


def test_recordings_go_even_while_the_database_cannot_be_written(mill, store):
    store.db.execute("PRAGMA query_only = ON")
    with pytest.raises(sqlite3.OperationalError):
        mill.run(least_free_mb=10**12)
    assert sorted(path.name for path in mill.folder.iterdir()) == ["2", "3", "foreign"]
    store.db.execute("PRAGMA query_only = OFF")
    assert mill.run(least_free_mb=10**12) == (SPARED, ALL)
