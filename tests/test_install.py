import re
import subprocess
import sys
import zipfile

import pytest


@pytest.mark.system
def test_the_wheel_is_one_typed_package_that_runs_the_example_of_the_readme(pytestconfig, tmp_path):
    build = [sys.executable, "-m", "build", "--outdir", tmp_path, pytestconfig.rootpath]  # by way of the sdist
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0] for name in wheel.namelist() if ".dist-info" not in name} == {"weftscan"}
        assert "weftscan/py.typed" in wheel.namelist()
        wheel.extractall(tmp_path / "site")
    (example,) = re.findall(r"```python\n(.*?)```", (pytestconfig.rootpath / "README.md").read_text(), re.DOTALL)
    command = [sys.executable, "-c", f"{example}print(weftscan.__file__)"]
    printed = subprocess.check_output(command, cwd=tmp_path / "site", text=True)
    assert "hole" in printed and str(tmp_path) in printed
