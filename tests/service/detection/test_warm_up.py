import subprocess
import sys

from tests.small_line import style
from weftscan.service.styles.files import style_to_bytes

SCRIPT = """
import sys
from pathlib import Path
from numba.core.dispatcher import Dispatcher
from weftscan.service.acquisition.tiler import Tiler
from weftscan.service.styles.files import style_from_bytes
from weftscan.service.teaching.warm_up import warm_up_detectors
from tests.small_line import inspected, roll

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith("weftscan.kernels.")]
    kernels = [value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)]
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

style, source = style_from_bytes(Path(sys.argv[1]).read_bytes()), roll(2, defects=12)
Tiler(source.calibration, None).warm_up()
warm_up_detectors()  # as a worker does before it has a style
before = loaded()
inspected(source, style)
print(len(before) > 10, loaded() - before)
"""


def test_no_kernel_is_left_to_compile_once_the_cloth_runs(tmp_path, pytestconfig):
    (tmp_path / "style").write_bytes(style_to_bytes(style()))
    command = [sys.executable, "-c", SCRIPT, tmp_path / "style"]
    assert subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True) == "True set()\n"
