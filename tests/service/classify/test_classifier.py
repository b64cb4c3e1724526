import json

import numpy as np
import pytest
from PIL import Image

from weftscan.errors import InputError
from weftscan.kernels.sparse import class_errors, histograms
from weftscan.service.classify.files import Classifiers
from weftscan.service.classify.paper import strongest_responses
from weftscan.service.classify.training import train

# Each pair differs only in what MR8 discards: direction, and polarity.
MARKS = {"warp": (40, 3, 0.6), "weft": (3, 40, 0.6), "пятно": (9, 9, 0.6), "=lint": (9, 9, 1.4)}


def crop(name, seed):
    rng = np.random.default_rng([seed, list(MARKS).index(name)])
    pixels = rng.normal(1, 0.06, (64, 80)) * rng.uniform(90, 150)
    (lines, width, gain), (line, x) = MARKS[name], rng.integers(8, 20, 2)
    pixels[line : line + lines, x : x + width] *= gain
    return pixels.clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def trained():
    names = [name for name in MARKS for _ in range(8)]
    return train((crop(name, seed) for seed, name in enumerate(names)), names)


@pytest.fixture(scope="module")
def published():
    names = [name for name in MARKS for _ in range(8)]
    return train((crop(name, seed) for seed, name in enumerate(names)), names, method="paper")


def test_the_stored_paper_classifier_answers_by_the_least_fused_error(published, trained, tmp_path):
    assert published[1].accuracy == trained[1].paper_accuracy and published[1].kernel_accuracy == trained[1].accuracy
    Classifiers(tmp_path).save("a", published[0])
    stored = Classifiers(tmp_path).load("a")
    for pixels in (crop(name, seed) for name in MARKS for seed in range(100, 104)):
        tested = histograms(strongest_responses(pixels), stored.atoms)
        first, second = (class_errors(stored.known[:, i], stored.labels, tested[[i]], stored.gamma, 4) for i in (0, 1))
        guess = stored.classify(pixels)
        assert guess == published[0].classify(pixels)
        assert guess.name == stored.classes[(stored.omega * first + (1 - stored.omega) * second).argmin()]


def test_direction_and_polarity_are_told_apart(trained):
    classifier, validation = trained
    assert validation.accuracy > 0.95 > validation.paper_accuracy > 0.4
    assert validation.confusion.sum(axis=1).tolist() == [8] * 4
    assert [classifier.classify(crop(name, 1000)).answer for name in MARKS] == list(MARKS)


def test_cross_validation_finds_nothing_in_random_labels():
    names = np.random.default_rng(0).permutation(list("abcd") * 10).tolist()
    assert train((crop("warp", seed) for seed in range(40)), names)[1].accuracy < 0.5


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (64, 64), (1100, 40)])
@pytest.mark.parametrize("grey", [0, 255])
def test_a_blank_crop_of_any_shape_is_unknown(trained, published, shape, grey):
    for classifier, _ in (trained, published):
        guess = classifier.classify(np.full(shape, grey, np.uint8))
        assert guess.answer == "unknown" and 0 <= guess.confidence < 0.6


def test_a_saved_classifier_answers_alike_and_a_damaged_one_is_refused(trained, tmp_path):
    shelf = Classifiers(tmp_path)
    assert [shelf.save("../a", trained[0]).version for _ in range(2)] == [1, 2]
    assert shelf.load("../a").classify(crop("weft", 99)) == trained[0].classify(crop("weft", 99))
    next(tmp_path.glob("classifiers/*/2.npz")).write_bytes(b"PK\3\4")
    for name, cause in (("../a", "damaged"), ("b", "unknown classifier"), ("", "classifier '': a name")):
        with pytest.raises(InputError, match=cause):
            shelf.load(name)


@pytest.mark.system
def test_the_commands(weftscan, tmp_path):
    for name in MARKS:
        (tmp_path / "crops" / name).mkdir(parents=True)
        for seed in range(5):
            Image.fromarray(crop(name, seed)).save(tmp_path / "crops" / name / f"{seed}.png")
    data = "--data", tmp_path / "data"
    (tmp_path / "crops" / "rare").mkdir()
    Image.fromarray(crop("warp", 9)).save(tmp_path / "crops" / "rare" / "only.png")
    told = weftscan("classes", "train", "mill", tmp_path / "crops", *data).stdout
    assert "Five-fold accuracy" in told and "Skipped the class 'rare': it has 1 of the 3 crops" in told
    Image.fromarray(crop("пятно", 50)).save(tmp_path / "new.png")
    answer = json.loads(weftscan("classes", "predict", "mill", tmp_path / "new.png", "--json", *data).stdout)
    assert (answer["source"], answer["class"]) == (str(tmp_path / "new.png"), "пятно") and answer["confidence"] > 0.6
    done = weftscan("classes", "train", "mill", tmp_path / "crops", "--method", "paper", "--json", *data)
    facts = json.loads(done.stdout)
    assert (facts["method"], facts["version"], facts["accuracy"]) == ("paper", 2, facts["paper_accuracy"])
    assert facts["skipped"] == ["rare"] and "'rare'" in done.stderr
    stored = Classifiers(tmp_path / "data").load("mill")
    answer = json.loads(weftscan("classes", "predict", "mill", tmp_path / "new.png", "--json", *data).stdout)
    assert stored.method == "paper" and answer["confidence"] == stored.classify(crop("пятно", 50)).confidence
