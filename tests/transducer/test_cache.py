"""Kernels that different processes compiled and cached must work together."""

import os
import subprocess
import sys

from tests.support import ROOT

PROGRAM = """
import sys
import numba, numpy as np
from ncrft_allennlp.transducer.matmul import product

left, right = (np.random.default_rng(0).random(shape, np.float32) for shape in [(9, 5), (5, 150)])
for order in sys.argv[1]:
    if order == "+":  # numba's symbols have a count of the functions that the process has compiled.
        numba.njit(lambda: 0)()
    else:
        np.testing.assert_allclose(product(np.asarray(left, order=order), right), left @ right, rtol=1e-4)
"""


def test_products_that_were_compiled_in_another_order_do_not_clash(tmp_path):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    for steps in ("C", "+F", "CF"):
        run = subprocess.run([sys.executable, "-c", PROGRAM, steps], cwd=ROOT, env=environment, check=False)
        assert run.returncode == 0, steps
