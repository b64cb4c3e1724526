import pytest

from weftscan.errors import InputError
from weftscan.simulators.faults import Script


def test_ramps_follow_each_other():
    ramps = (1, 2, 180), (5, 0, 20)
    script = Script(faults=[{"kind": "speed", "at_m": at, "length_m": m, "m_per_min": v} for at, m, v in ramps])
    assert [script.level("speed", 80, position_m) for position_m in (0, 2, 4, 5)] == [80, 130, 180, 20]


@pytest.mark.parametrize(
    ("fault", "message"),
    [('kind="stop"', "stop needs seconds"), ('kind="freeze"\ncamera=3', "0 to 2"), ("kind=", "line 3")],
)
def test_a_wrong_script_is_refused_by_name(tmp_path, fault, message):
    (tmp_path / "f.toml").write_text(f"[[faults]]\nat_m=1\n{fault}\n")
    with pytest.raises(InputError, match=rf"f\.toml: .*{message}"):
        Script.load(tmp_path / "f.toml", 3)
