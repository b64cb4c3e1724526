import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from benchmarks.rig import until
from tests.small_line import record, roll

HOLE = (600, 300)  # x and y


@pytest.fixture(scope="module")
def sheets():
    """Pictures of 1024 x 512 px, each from another place."""
    strips = [s.pixels[:, 500:1524] for s in roll(1.1, 2048, cameras=1, nuisance=0).strips()]
    return [np.vstack(strips[first : first + 2]) for first in range(0, 28, 3)]


@pytest.fixture(scope="module")
def data(weftscan, sheets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cloth")
    done = weftscan("teach", "denim", *(save(folder / f"{n}.png", sheets[n]) for n in range(6)), "--data", folder)
    assert "scale is assumed" in done.stderr and "extrapolated" in done.stdout
    assert cv2.imread(str(folder / "styles/denim/1.png")).std() > 0
    return folder


@pytest.fixture
def inspect(weftscan, data):
    def run(*arguments):
        done = weftscan("inspect", *arguments, "--style", "denim", "--data", data, "--json")
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def save(path, pixels, kind=None):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(kind or path.suffix, pixels)[1].tobytes())
    return path


def holed(sheet):
    return cv2.circle(sheet.copy(), HOLE, 14, 255, -1)


def peaks(record):
    return [defect["peak_px"] for defect in record["defects"]]


def test_any_kind_of_image_gives_the_same_defect(inspect, sheets, tmp_path):
    grey = holed(sheets[6])
    files = [
        save(tmp_path / "a.png", grey),
        save(tmp_path / "b.TIF", grey.astype(np.uint16) << 4),
        save(tmp_path / "c.bmp", cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)),
        save(tmp_path / "no suffix", cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA).astype(np.uint16) * 257, ".png"),
        save(tmp_path / "布 e.png", grey, ".jpg"),
    ]
    records = inspect(*files)
    assert [record["source"] for record in records] == list(map(str, files))
    for each in records:
        assert peaks(each) == [pytest.approx(HOLE, abs=16)] and each["defects"][0]["class"] == "hole"
        assert each["grade"]["verdict"] == "incomplete" and "scale is assumed" in each["notes"][0]


def test_a_skewed_unevenly_lit_photo_is_inspected(inspect, sheets, tmp_path):
    turn = cv2.getRotationMatrix2D(HOLE, 4, 1)
    photo = cv2.warpAffine(holed(sheets[7]), turn, (1024, 512), flags=cv2.INTER_CUBIC)[64:448, 64:960]
    light = np.linspace(0.55, 1, photo.shape[1]) * np.linspace(1, 0.85, len(photo))[:, None]
    (each,) = inspect(save(tmp_path / "photo.jpg", np.uint8(photo * light)))
    assert peaks(each) == [pytest.approx(np.subtract(HOLE, 64), abs=16)] and not each["gaps"]


def test_strips_that_do_not_join_give_no_weft_line_and_a_defect_names_its_file(inspect, sheets, tmp_path):
    for name, pixels in (("1.png", sheets[6]), ("2.png", np.uint8(sheets[8] * 0.85)), ("10.png", holed(sheets[7]))):
        save(tmp_path / "roll" / name, pixels)
    (tmp_path / "roll/notes.txt").write_text("lot 7")
    (each,) = inspect(tmp_path / "roll", "--overlay", tmp_path / "marked")
    assert peaks(each) == [pytest.approx((HOLE[0], 1024 + HOLE[1]), abs=16)]
    assert each["defects"][0]["file"].endswith("10.png")
    red = {path.name: (np.ptp(cv2.imread(str(path)), axis=2) > 0).any() for path in (tmp_path / "marked").iterdir()}
    assert red == {"1.marked.png": False, "2.marked.png": False, "10.marked.png": True}


def test_with_no_style_it_teaches_itself_and_says_so(weftscan, tmp_path):
    source = "sim:plain?length_m=1&camera_px=512&nuisance=0&plant=hole@0.5,100,4"
    text = weftscan("inspect", source, "--data", tmp_path, "--overlay", tmp_path / "marked").stdout
    assert "1 defect," in text and "self-taught" in text and "too little" in text
    assert len(list((tmp_path / "marked").iterdir())) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.png"], "missing.png"),
        (["half.png"], "half.png"),
        (["notes.txt"], "notes.txt"),
        (["whole.png", "--style", "velvet"], "unknown style 'velvet'"),
        (["whole.png", "--style", "denim", "--mm-per-px", "0.2"], "taught at a scale"),
        (["whole.png", "--style", "denim", "--threshold", "0.1"], "threshold"),
        (["bare.png"], "no cloth"),
    ],
)
def test_a_fault_in_the_input_is_one_line(weftscan, data, sheets, tmp_path, arguments, cause):
    whole = save(tmp_path / "whole.png", sheets[6]).read_bytes()
    save(tmp_path / "bare.png", np.full((256, 256), 200, np.uint8))
    (tmp_path / "half.png").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "notes.txt").write_text("lot 7")
    done = weftscan("inspect", tmp_path / arguments[0], *arguments[1:], "--data", data, "--json", code=2)
    assert cause in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_a_setting_makes_a_new_version(weftscan, tmp_path):
    weftscan("teach", "a", "sim:twill?length_m=0.5&camera_px=512", "--data", tmp_path)
    facts = json.loads(weftscan("styles", "a", "--least-mm", 8, "--data", tmp_path, "--json").stdout)
    assert (facts["version"], facts["least_mm"], facts["can_pass"]) == (2, 8, False)


@pytest.mark.system
def test_evaluate_counts_defects_and_units_beside_the_papers(weftscan, data, sheets, tmp_path):
    blank = np.zeros_like(sheets[0])
    for name, image, mask in (
        ("found", holed(sheets[6]), holed(blank)),
        ("also", holed(sheets[7]), holed(blank) // 255),
        ("missed", sheets[8], holed(blank)),
        ("false", holed(sheets[9]), None),
    ):
        save(tmp_path / "test" / f"{name}.png", image)
        if mask is not None:
            save(tmp_path / "masks" / f"{name.upper()}_mask.png", mask)
    summary = json.loads(weftscan("evaluate", tmp_path, "--style", "denim", "--data", data, "--json").stdout)
    assert (summary["defects"], summary["found"], summary["false_entries"]) == (3, 2, 1)
    assert summary["missed_in"] == [str(tmp_path / "test/missed.png")]
    methods = summary["methods"]
    assert list(methods) == ["weftscan", "all good", "RCCR as published", "McDerf as published"]
    assert methods["all good"]["recall"] == 0 and methods["all good"]["success"] > 0.99
    assert all(methods[name]["recall"] > 0.2 for name in methods if name != "all good")


@pytest.mark.system
def test_bench_reports_every_stage(weftscan):
    result = json.loads(weftscan("bench", "--seconds", 1, "--json").stdout)
    assert 0 < result["holds_m_per_min"] < result["flat_out_m_per_min"]
    assert result["times_yardstick"] == pytest.approx(result["mpx_per_cpu_s"] / result["yardstick_mpx_per_cpu_s"], 0.02)
    assert {"contrast", "rccr", "low-rank", "join", "a plain memory copy"} < set(result["ns_per_px"])


@pytest.mark.system
def test_a_cluster_gives_the_same_rolls_though_a_worker_is_killed_half_way(weftscan, tmp_path):
    from distributed import Client, LocalCluster

    weftscan("teach", "a", "sim:twill?length_m=2&camera_px=512", "--data", tmp_path)
    rolls = [record(roll(3, defects=4, seed=seed), tmp_path / f"roll-{seed}") for seed in range(3)] * 4

    def defects(*options):
        lines = weftscan("inspect", *rolls, "--style", "a", "--data", tmp_path, "--json", *options).stdout.splitlines()
        return [(each["source"], each["defects"]) for each in map(json.loads, lines)]

    def busy_worker(dask_scheduler):
        done = sum(task.state == "memory" for task in dask_scheduler.tasks.values())
        return done > len(rolls) // 2 and next((w.pid for w in dask_scheduler.workers.values() if w.processing), None)

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client, ThreadPoolExecutor() as pool:
        shared = pool.submit(defects, "--cluster", cluster.scheduler_address)
        os.kill(until(lambda: client.run_on_scheduler(busy_worker)), signal.SIGKILL)
        assert shared.result() == defects()
