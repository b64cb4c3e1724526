import numpy as np
import pytest

from tests.small_line import roll
from weftscan.errors import InputError
from weftscan.simulators.spec import PRINT_FAULTS, STRIPE_FAULTS


@pytest.mark.parametrize("kind", STRIPE_FAULTS + PRINT_FAULTS)
def test_a_fault_changes_the_pattern_where_the_truth_says(kind):
    cloth = {"cameras": 1, "nuisance": 0, "pattern": "stripe,20" if kind in STRIPE_FAULTS else "print,40,40,cover=3"}
    good, faulty = (roll(0.1, 768, plant=plant, **cloth) for plant in ([], [f"{kind}@0.05,50,25"]))
    apart = np.abs(faulty.web.render(0, 0, 768, 700) / good.web.render(0, 0, 768, 700) - 1) > 0.2
    x, line, width, lines = faulty.truth[0]["box_px"]
    assert apart[line : line + lines, x : x + width].sum() > max(0.9 * apart.sum(), 300)


def test_a_fault_needs_its_pattern():
    with pytest.raises(InputError, match="needs a pattern"):
        roll(plant=["smear@0.1,50"])
