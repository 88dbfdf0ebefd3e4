"""The GIL, signals, fork, and the command that comes with the package."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import noise, python

import isofold

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs POSIX")

# Each would take years.
ENDLESS = {
    "kernel": "isofold.evaluate('sum(exp(random(2**47)))', device={device!r})",
    "loop": "isofold.iterate('u = u[1] + 1', u=np.ones(99), max_iter=2**62, device={device!r})",
}


@posix
@pytest.mark.parametrize("work", ENDLESS)
def test_python_runs_meanwhile_and_ctrl_c_stops_the_work(device, work):
    """Only a thread that gets the GIL during the call can send the signal."""
    code = f"""
import os, signal, threading, numpy as np, isofold
isofold.sum([1.0], device={device.id!r})
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {ENDLESS[work].format(device=device.id)}
except KeyboardInterrupt:
    print(isofold.sum([1.0, 2.0], device={device.id!r}))
"""
    assert python(code) == "3.0"


def test_threads_share_kernels(device):
    x, scaled = noise(300_000), isofold.kernel(lambda x, k: isofold.sum(x * k), device=device)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda k: scaled(x, k), range(40))) == [isofold.sum(x * k) for k in range(40)]


def test_a_trace_belongs_to_its_thread():
    def outer(x):
        results = []
        thread = threading.Thread(target=lambda: results.append(isofold.sum([1, 2])))
        thread.start()
        thread.join()
        return x + int(results[0])

    assert isofold.kernel(outer)(1) == 4


@posix
def test_a_child_of_fork_works_while_its_parent_is_busy():
    code = """
import multiprocessing, threading, numpy as np, isofold
x = np.ones(3_000_000)
def total(k): return int(isofold.sum(x) * k)
def busy():
    while True: total(1)
threading.Thread(target=busy, daemon=True).start()
for _ in range(10):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(total, [1, 2]) == [3_000_000, 6_000_000]
print("done")
"""
    assert python(code) == "done"


@posix
def test_a_child_of_fork_is_told_that_its_gpu_is_gone(gpu):
    code = f"""
import multiprocessing, numpy as np, isofold
gpu = isofold.Device({gpu.id!r})
resident = gpu.upload(np.ones(5))
def attempt(number):
    try:
        calls = [lambda: isofold.sum([1.0], device=gpu), lambda: isofold.sum(resident), resident.numpy]
        return [*calls, lambda: isofold.Device(gpu.id), lambda: isofold.sum(np.ones(5))][number]()
    except isofold.DeviceError as error:
        return "spawn" in str(error)
assert attempt(0) == 1 and attempt(1) == 5
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map(attempt, range(5)), isofold.sum(resident))
"""
    assert python(code) == "True True True True 5.0 5.0"


def command(*words):
    return subprocess.run([sys.executable, "-m", "isofold", *words], capture_output=True, text=True)


def test_the_command_has_its_output_and_statuses():
    done = command("eval", "sum(arange(5))", "--json")
    assert (done.returncode, '"value":10' in done.stdout.replace(" ", "")) == (0, True)
    assert command("--version").stdout == f"isofold {isofold.__version__}\n"
    assert [command(*words).returncode for words in (["eval", "sum("], ["nothing"])] == [2, 2]


@posix
def test_ctrl_c_ends_the_command():
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import isofold_command as m"
    )
    code += "; print(flush=True); m.main()"
    words = [sys.executable, "-c", code, "eval", "sum(exp(random(2**47)))", "--device=cpu"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        child.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(0.3)
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == -signal.SIGINT


def test_the_command_starts_without_numpy():
    code = "import sys, isofold_command as c; sys.argv += ['eval', '6 * 7']; c.main(); print(*sys.modules)"
    assert {"42", "numpy"} & set(python(code).split()) == {"42"}


def test_every_public_name_is_there_and_has_a_docstring():
    assert all(getattr(isofold, name).__doc__ for name in isofold.__all__)
    assert not hasattr(isofold, "median")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_wheel_of_nvrtc_is_found_in_an_environment_that_is_not_active(cuda, tmp_path):
    homes = [Path(folder, "nvidia") for folder in sys.path]
    wheels = [library.parent for home in homes for library in home.glob("cu*/lib/libnvrtc.so*")]
    if not wheels:
        pytest.skip("needs the extra `cuda`")
    # A copy, where nothing but Python's own path leads.
    copy = tmp_path / "nvidia/cu13/lib"
    copy.mkdir(parents=True)
    for library in wheels[0].glob("libnvrtc*"):
        shutil.copy(library, copy)
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import isofold"
    code += "; print(isofold.sum([1.5], device='cuda'), open('/proc/self/maps').read())"
    printed = python(code)
    assert printed.startswith("1.5") and f"{copy}/libnvrtc.so" in printed
