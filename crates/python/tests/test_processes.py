"""Threads, signals, forks, notebooks and the examples. Whatever could hang has a process of its own."""

import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import matrixlang

ROOT = Path(__file__).parents[3]

# `started` is set once the run is under way, so no test has to wait for a guessed time.
PRELUDE = """
import os, signal, sys, threading, matrixlang, numpy as np
TEXT = 'input int last; print("go"); int k = 0; while k != last { k = mod(k + 1, 1000); } output k;'
started, lines = threading.Event(), []
class Log:
    def write(self, line): lines.append(line); started.set()
    def flush(self): pass
def when_started(action):
    started.clear()
    threading.Thread(target=lambda: (started.wait(), action())).start()
def ctrl_c(): os.kill(os.getpid(), signal.SIGINT)
sys.stdout = Log()
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


def python(*arguments):
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=600, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def script(text):
    return python("-c", PRELUDE + textwrap.dedent(text))


@pytest.mark.parametrize("engine", ["native", "vm"])
def test_an_endless_run_frees_the_gil_and_stops_on_ctrl_c(engine):
    script(f"""
        program = matrixlang.compile(TEXT, engine="{engine}")
        for _ in range(3):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            when_started(ctrl_c)
            try:
                program(last=-1)
            except KeyboardInterrupt:
                assert program(last=7) == {{"k": 7}}
            else:
                assert False
    """)


def test_a_long_loop_of_known_length_stops_on_ctrl_c():
    script("""
        text = 'print("go"); int k = 0; for t in 0..1000000000000000 { k = mod(k + t, 1000); } output k;'
        when_started(ctrl_c)
        try:
            matrixlang.compile(text)()
        except KeyboardInterrupt:
            pass
        else:
            assert False
    """)


def test_a_handler_that_returns_lets_the_run_finish():
    script("""
        last = np.array(-1)
        signal.signal(signal.SIGINT, lambda *_: last.fill(5))
        when_started(ctrl_c)
        assert matrixlang.compile(TEXT)(last=last) == {"k": 5}
        assert lines == ["go\\n"]
    """)


def test_python_exits_while_a_daemon_runs():
    script("""
        program = matrixlang.compile(TEXT)
        def forever():
            while True: program(last=999)
        threading.Thread(target=forever, daemon=True).start()
        started.wait()
    """)


def test_threads_share_a_program():
    program = matrixlang.compile("input matrix A[m, n]; output G = A' * A;")

    def work(seed):
        A = np.random.default_rng(seed).integers(9, size=(5 + seed % 70 * 9, 60)).astype(float)
        return np.array_equal(program(A=A)["G"], A.T @ A)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(160)))


def test_threaded_kernels_run_after_a_fork():
    script("""
        import multiprocessing
        program = matrixlang.compile("input matrix A[n, n]; output G = A' * A; output s = svd(A)[1];")
        A = np.random.default_rng(0).standard_normal((600, 600))
        want = program(A=A)
        def child():
            got = program(A=A)
            assert np.array_equal(got["G"], want["G"]) and np.allclose(got["s"], want["s"])
        process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
        process.start()
        process.join(300)
        assert process.exitcode == 0
    """)


def test_the_cell_magic(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    script("""
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        def cell(text): return shell.run_cell(text).success
        assert cell("%load_ext matrixlang") and cell("x, lambda_ = [1, 2], 3")
        text = "input vector x[n]; input scalar lambda; fn half(v) = v / 2; output y = lambda * x;"
        assert cell("%%matrixlang --explain\\n" + text) and "as planned" in "".join(lines)
        assert cell("assert y.tolist() == [3, 6] and half(3) == 1.5")
        assert cell("%%matrixlang scale\\n" + text) and cell("assert scale(x=[2], lambda_=2)['y'] == 4")
        assert not cell("%%matrixlang\\noutput y = z;") and "<cell>:1:12" in "".join(lines)
        assert not cell("%%matrixlang --fast\\n" + text)
    """)


def test_the_manual(tmp_path, monkeypatch):
    """Each page's Python fences are the cells of one notebook. A fence `output` is what the cell before prints."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.chdir(ROOT)
    fence = r"^```i?python\n(.*?)^```\n(?:\n```output\n(.*?)^```)?"
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    notebooks = [re.findall(fence, page.read_text(), re.DOTALL | re.MULTILINE) for page in pages]
    assert sum(map(len, notebooks)) >= 3
    for cells in filter(None, notebooks):
        script(f"""
            from IPython.core.interactiveshell import InteractiveShell
            shell = InteractiveShell.instance()
            shell.run_cell("%load_ext matrixlang")
            for code, expected in {cells!r}:
                lines.clear()
                assert shell.run_cell(code).success, "".join(lines)
                assert not expected or "".join(lines) == expected, "".join(lines)
        """)


def test_the_scipy_example():
    assert "loss 0.4" in python(ROOT / "examples/python/minimize.py")


def test_the_dask_example():
    assert "as on one machine" in python(ROOT / "examples/python/dask_regression.py")


def test_compiling_many_programs_does_not_grow_the_process():
    code = """
        import re
        def resident_kilobytes_after(count):
            for at in range(count):
                program = matrixlang.compile(f"input vector x[n]; output y = sum(x * {at});")
                assert program(x=np.ones(100))["y"] == 100 * at
            return int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1])
        early, late = resident_kilobytes_after(50), resident_kilobytes_after(300)
        # Code that was never freed would take a page of 4 kB for each program.
        assert late < early + 600, (early, late)
    """
    script(code)
