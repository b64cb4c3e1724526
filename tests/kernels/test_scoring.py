import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from weftscan.kernels.scoring import local_level, patches, ranked


@given(st.integers(1, 12), st.integers(0, 11))
def test_ranked_equals_sorting(rows, rank):
    values = np.random.default_rng(rows).random((rows, 70), np.float32)
    assert np.array_equal(ranked(values, rank % rows), np.sort(values, axis=0)[rank % rows])


def test_a_defect_does_not_raise_the_level_that_it_is_judged_by():
    blocks = np.ones((10, 20), np.float32)
    blocks[:, 7:9] = blocks[3:8] = 9  # a running defect and a bar
    assert (local_level(blocks, 8, 155) == 1).all()


def test_patches_bridge_small_holes_and_drop_the_spill_of_a_strong_peak():
    scores = np.zeros((12, 60), np.float32)
    scores[5, [4, 5, 8]] = 1, 1.5, 1
    scores[5, 40], scores[5, 42] = 9, 1
    found, _ = patches(
        scores, np.zeros(scores.shape, np.uint16), np.zeros((1, 3), np.int32), np.zeros(1, np.float32), 0, 12
    )
    assert found[:, :6].tolist() == [[4, 5, 8, 5, 5, 5], [40, 5, 40, 5, 40, 5]]
