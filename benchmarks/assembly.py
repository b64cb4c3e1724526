"""Count the instructions on wide registers in each kernel that a tile passes through.

python -m benchmarks.assembly
NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= python -m benchmarks.assembly
"""

import os
import re
import sys
import tempfile

WIDE = {"512-bit": r"%zmm", "256-bit": r"%ymm", "NEON": r"\bv\d+\.(16b|8h|4s|2d)"}


def main():
    from weftscan.service.detection.pipeline import inspect
    from weftscan.service.teaching.teach import teach
    from weftscan.simulators.roll import SimulatedRoll
    from weftscan.simulators.spec import RollSpec

    roll = SimulatedRoll(RollSpec(length_m=0.3, camera_px=512))
    list(inspect(roll, teach("any", [roll])))
    for module in [module for name, module in sys.modules.items() if name.startswith("weftscan.kernels.")]:
        for name, kernel in vars(module).items():
            if getattr(kernel, "signatures", None) and kernel.__module__ == module.__name__:
                lines = "\n".join(kernel.inspect_asm().values()).splitlines()
                counts = {kind: sum(bool(re.search(form, line)) for line in lines) for kind, form in WIDE.items()}
                if not kernel.targetoptions.get("forceinline"):
                    print(f"{module.__name__}.{name}", {kind: count for kind, count in counts.items() if count})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:  # a kernel from the cache has no assembly to show
        os.environ["NUMBA_CACHE_DIR"] = cache
        main()
