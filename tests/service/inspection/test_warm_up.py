import subprocess
import sys

from tests.small_line import style

SCRIPT = """
import sys
from pathlib import Path
from numba.core.dispatcher import Dispatcher
from service.acquisition.tiler import Tiler
from service.inspection.detector import Detector
from service.inspection.style import Style
from tests.small_line import inspected, roll

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith("kernels.")]
    kernels = [value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)]
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

style, source = Style.from_bytes(Path(sys.argv[1]).read_bytes()), roll(2, defects=12)
Tiler(source.calibration, None).warm_up()
Detector(style).warm_up()
before = loaded()
inspected(source, style)
print(len(before) > 10, loaded() - before)
"""


def test_no_kernel_is_left_to_compile_once_the_cloth_runs(tmp_path, pytestconfig):
    (tmp_path / "style").write_bytes(style().to_bytes())
    command = [sys.executable, "-c", SCRIPT, tmp_path / "style"]
    assert subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True) == "True set()\n"
