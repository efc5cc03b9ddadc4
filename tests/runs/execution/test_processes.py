"""Real processes: signals, killed workers, a full disk, memory, Dask, and other CPUs."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import NORMAL, ROOT, config, write

import mcsim

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="uses Linux signals and limits"),
]

# While the file `slow` exists, each call waits, and leaves its process number behind.
SLOW_NOISE = """
import os, time
from pathlib import Path
class Noise:
    nanoseconds = 1500
    def perturb(self, rng, scores, truth, reader):
        folder = Path(__file__).parent
        if (folder / "slow").exists():
            (folder / f"{os.getpid()}.pid").touch()
            time.sleep(0.02)
        return scores + rng.standard_normal(scores.shape)
"""


@pytest.fixture
def slow_config():
    model = NORMAL | {"noise": {"kind": f"{write('slow.py', SLOW_NOISE)}:Noise"}}
    Path("slow").touch()
    return write("c.yaml", json.dumps(config(model, seed=None, replicates=30_000)))


@pytest.fixture
def start():
    started = []

    def launch(*arguments, **options):
        command = [sys.executable, "-m", *map(str, arguments)]
        started.append(
            subprocess.Popen(
                command, text=True, stderr=subprocess.PIPE, start_new_session=True, **options
            )
        )
        return started[-1]

    yield launch
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def busy_workers(parent):
    workers = {int(path.stem) for path in Path().glob("*.pid")} - {parent.pid}
    return sorted(workers) if len(workers) >= 2 else None


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_equals_an_unbroken_run():
    result = mcsim.load("c.nc")
    assert result.identical(mcsim.run(result, jobs=1))
    return result


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_no_worker_and_resumes(stop, status, slow_config, start):
    def restore_ctrl_c():  # shells ignore it in background jobs, and children inherit that
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    parent = start("mcsim", "run", slow_config, "--jobs", 2, preexec_fn=restore_ctrl_c)
    wait_for(lambda: busy_workers(parent) and list(Path().glob("*.checkpoint")))
    children = psutil.Process(parent.pid).children(recursive=True)
    (os.killpg if stop == signal.SIGINT else os.kill)(parent.pid, stop)
    assert parent.wait(30) == status
    wait_for(lambda: not any(map(alive, children)), seconds=15)
    assert "Traceback" not in parent.stderr.read()
    Path("slow").unlink()
    (checkpoint,) = Path().glob("*.checkpoint")
    stored = checkpoint.read_bytes()
    mcsim.run(slow_config, "c.nc", jobs=1)
    assert assert_equals_an_unbroken_run().attrs["seed"].encode() in stored


def test_a_killed_worker_is_replaced(slow_config, start):
    parent = start("mcsim", "run", slow_config, "--jobs", 2, "--no-figure")
    os.kill(wait_for(lambda: busy_workers(parent))[0], signal.SIGKILL)
    Path("slow").unlink()
    assert parent.wait(120) in (0, 1), parent.stderr.read()  # the seed is free, so either verdict
    assert_equals_an_unbroken_run()


def test_a_full_disk_loses_nothing(start):
    import resource

    def allow_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    mcsim.run(write("c.yaml", json.dumps(config())), "c.nc")
    before = Path("c.nc").read_bytes()
    write("c.yaml", json.dumps(config(replicates=30_000)))
    parent = start("mcsim", "run", "c.yaml", preexec_fn=allow_small_files)
    assert parent.wait(120) == 3
    assert "c.nc: could not be written" in parent.stderr.read()
    assert Path("c.nc").read_bytes() == before
    assert len(list(Path().glob("*.checkpoint"))) == 1
    mcsim.run("c.yaml", "c.nc")
    assert assert_equals_an_unbroken_run().replicates == 30_000


def test_dask_gives_the_same_numbers_when_a_worker_is_killed(slow_config, start, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        parent = start("mcsim", "run", slow_config, "--scheduler", cluster.scheduler_address)
        workers = wait_for(lambda: busy_workers(parent))
        assert set(workers) == {nanny.pid for nanny in cluster.workers.values()}
        source = Path("slow.py").read_text()
        Path("slow.py").unlink()  # workers cannot be reading the plug-in from its file
        os.kill(workers[0], signal.SIGKILL)
        Path("slow").unlink()
        assert parent.wait(120) in (0, 1), parent.stderr.read()
    write("slow.py", source)
    assert_equals_an_unbroken_run()


def test_a_cluster_with_one_worker_does_the_work(slow_config):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        write("scheduler.json", json.dumps({"address": cluster.scheduler_address}))
        mcsim.run(slow_config, overrides={"replicates": 300}, scheduler="scheduler.json")
        assert Path(f"{cluster.workers[0].pid}.pid").exists()


@pytest.mark.skipif(not shutil.which("openssl"), reason="the script needs openssl")
def test_the_slurm_script_runs_and_admits_nobody_without_its_key(slow_config, tmp_path):
    distributed = pytest.importorskip("distributed")
    Path("bin").mkdir()
    for name, script in {"srun": 'exec "$@"', "hostname": "echo 127.0.0.1"}.items():
        Path(write(f"bin/{name}", f"#!/bin/sh\n{script}\n")).chmod(0o755)
    folders = [tmp_path / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    job = subprocess.Popen(
        ["bash", ROOT / "examples/slurm.sh", slow_config, "--no-figure", "--set", "seed=1"],
        env=os.environ | {"PATH": os.pathsep.join(map(str, folders))},
        start_new_session=True,
    )
    try:
        wait_for(lambda: job.poll() is not None or len(list(Path().glob("*.pid"))) > 1)
        (file,) = Path().glob(".mcsim-job.*/scheduler.json")
        address = json.loads(file.read_text())["address"]
        assert address.startswith("tls://127.0.0.1:") and file.parent.stat().st_mode & 0o077 == 0
        with pytest.raises(OSError):
            distributed.Client(address.replace("tls:", "tcp:"), timeout=1)
        with pytest.raises(mcsim.RunError, match="TLS keys"):
            mcsim.run(slow_config, scheduler=file)
        Path("slow").unlink()
        assert job.wait(120) == 0
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
    assert not file.parent.exists()
    assert_equals_an_unbroken_run()


def test_a_batch_jobs_cores_are_honoured(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert mcsim.estimate_cost(config()).workers == 1


def python(code, **environment):
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests")} | environment
    return subprocess.run(
        [sys.executable, "-c", code], env=env, check=True, capture_output=True, text=True
    ).stdout


def test_large_runs_fit_in_a_gigabyte():
    peak = python(
        "from support import *\n"
        "run(n_readers=2, n0=1e6, n1=1e6, replicates=2)\n"
        "run(n_readers=1000, n0=50, n1=50, replicates=100)\n"
        "run(n_readers=1, n0=1, n1=1, replicates=1e8)\n"
        "run(NORMAL, range(1, 11), range(1, 11), range(1, 11), replicates=2)\n"
        "print([line for line in open('/proc/self/status') if 'VmHWM' in line][0].split()[1])"
    )
    assert int(peak) < 1e6


def test_a_cpu_without_avx_gives_the_same_results(tmp_path):
    code = (
        "from support import *\n"
        "results = run(n0=[3, 300], n1=40), run(NORMAL | {'thresholds': [0, 1]})\n"
        "print(*(x for r in results for name in ('auc_mean', 'mu') for x in r[name].values.flat))"
    )
    generic = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    native, plain = (list(map(float, python(code, **env).split())) for env in ({}, generic))
    assert plain == pytest.approx(native, abs=1e-6)


def test_help_imports_no_heavy_library():
    loaded = python("import sys, mcsim.cli; print(*sys.modules)").split()
    assert not {"numpy", "pydantic", "numba", "xarray"} & set(loaded)


SMALL_KERNEL = """
import sys, numpy as np
from mcsim.kernels.ranking.ratings import rate
print(rate(np.arange(4, dtype=sys.argv[-1]), np.array([1, 3], sys.argv[-1])).sum())
"""


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    read_only = """
import errno, tempfile
def refuse(*_, **__):
    raise OSError(errno.EROFS, "Read-only file system")
tempfile.TemporaryFile = refuse  # how numba tries each folder
import sys; sys.argv.append("f8")
"""
    assert python(read_only + SMALL_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) == "4.0\n"
    assert not list(tmp_path.rglob("*.nbi"))


def test_first_runs_at_once_keep_their_kernels_apart(tmp_path):
    def first_run(dtype):  # as if neither had seen the other's entry in the index
        for index in tmp_path.rglob("*.nbi"):
            index.unlink()
        code = f"import sys; sys.argv.append('{dtype}')" + SMALL_KERNEL
        assert python(code, NUMBA_CACHE_DIR=str(tmp_path)) == "4.0\n"

    first_run("f4"), first_run("f8")
    assert len(list(tmp_path.rglob("*.nbc"))) == 2


def test_a_console_without_greek_spells_it_out(start):
    path, env = write("c.yaml", json.dumps(config())), os.environ | {"PYTHONIOENCODING": "cp1252"}
    text, _ = start("mcsim", "predict", path, stdout=subprocess.PIPE, env=env).communicate()
    assert "alpha1" in text and "?" not in text


@pytest.mark.parametrize(("error", "status"), [(1, 0), (2, 1)])
def test_a_closed_pipe_leaves_the_exit_status_its_meaning(error, status, start):
    result = mcsim.run(config())
    mcsim.save(result.assign(ten_term=error * result.ten_term), "c.nc")
    shown = start("mcsim", "show", "c.nc", stdout=subprocess.PIPE)
    shown.stdout.close()
    assert (shown.wait(60), shown.stderr.read()) == (status, "")
    shown.stdout = None
