import numpy as np
import pytest
from PIL import Image

from tests.small_line import roll
from weftscan.errors import InputError
from weftscan.simulators.swatch import Swatch


def frames(folder, starts):
    web = roll(1, 1024, cameras=1, width_mm=110).web
    for start in starts:
        Image.fromarray(np.clip(web.render(0, start, 800, 256), 0, 255).astype(np.uint8)).save(folder / f"{start}.png")
    return [folder / f"{start}.png" for start in starts]


@pytest.mark.parametrize("starts", [(0, 256, 512), (0, 3001, 5002)])
def test_the_web_has_no_background_and_no_visible_joins(tmp_path, starts):
    light = Swatch(frames(tmp_path, starts)).render(0, 0, 1500, 1500)
    assert light.max() < 220
    for axis in (0, 1):
        steps = np.abs(np.diff(light, axis=axis)).mean(axis=1 - axis)
        assert np.ptp(steps) < 0.5 * steps.mean()


def test_a_picture_without_cloth_is_refused(tmp_path):
    Image.new("L", (300, 300), 200).save(tmp_path / "wall.png")
    with pytest.raises(InputError, match=r"wall\.png"):
        Swatch([tmp_path / "wall.png"])
