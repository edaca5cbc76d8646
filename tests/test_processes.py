"""Ctrl-C, forks and thread limits."""

import multiprocessing
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from sgfit import FixedGridRegressor, Grid
from sgfit.threads import thread_count

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGINT")

# A hundred billion rows that share their memory: only an interrupt ends this call.
ENDLESS = """
import signal, sys, numpy as np, sgfit
signal.signal(signal.SIGINT, signal.default_int_handler)
grid = sgfit.Grid.sparse(2, 3).core
sgfit._core.set_threads(int(sys.argv[1]))
try:
    print("started", flush=True)
    grid.gram(np.broadcast_to(0.5, (10**11, 2)), route=sys.argv[2])
except KeyboardInterrupt:
    print("stopped", grid.gram(np.zeros((3, 2)))[0, 0])
"""


@pytest.mark.parametrize(("threads", "route"), [("1", "hull"), ("2", "pairs"), ("2", "panel")])
def test_ctrl_c_stops_a_call_in_the_core(threads, route):
    command = [sys.executable, "-c", ENDLESS, threads, route]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "started\n"
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "stopped 3.0\n"
        finally:
            child.kill()


def fit_on_two_threads():
    T = np.random.default_rng(0).random((500_000, 2))
    return FixedGridRegressor(Grid.sparse(2, 4), alpha=0, n_jobs=2).fit(T, T[:, 0] ** 2).coef_


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fit_works_after_a_fork():
    expected = fit_on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fit_on_two_threads).get(60), expected)


def test_joblib_limits_are_honoured(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(np.int64(3))) == (1, 3)


def test_the_commands_that_read_a_model_do_without_scikit_learn(tmp_path):
    (rows := tmp_path / "rows.csv").write_text("a,b\n0.5,0.5\n")
    model = Path(__file__).parent / "formats" / "1-interpolant.sgfit"
    script = (
        "import sys; from sgfit.cli.main import main; "
        "assert not main(['predict', *sys.argv[1:]]) and 'sklearn' not in sys.modules"
    )
    assert b"prediction" in subprocess.check_output([sys.executable, "-c", script, model, rows])
