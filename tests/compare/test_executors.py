import json
import os
import subprocess
import sys

import pytest

from daypack import Refusal
from daypack.executors import open_executor
from tests.compare.support import EXAMPLE, compared, run, untimed
from tests.support import daypack, two_dask_workers

ARGUMENTS = (EXAMPLE, "--arms", "auto", "recent", "jev", "--budgets", 2048)


def test_local_processes_give_the_same_comparison_as_one():
    done = daypack("compare", *ARGUMENTS, "--workers", 2, "--json")
    assert untimed(json.loads(done.stdout)) == untimed(compared(*ARGUMENTS))
    assert b"7/7" in done.stderr


def test_a_worker_that_dies_is_a_refusal():
    with pytest.raises(Refusal, match="worker process died"), open_executor(workers=2) as executor:
        executor.submit(os._exit, 1).result()


def test_workers_do_not_outlive_a_killed_parent():
    script = (
        "import os\nfrom daypack.executors import open_executor\n"
        "with open_executor(workers=2) as pool:\n"
        "    print(pool.submit(abs, -1).result(), flush=True)\n"
        "    os.kill(os.getpid(), 9)"
    )
    # The workers hold the pipe, so it closes only when they have ended.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120).stdout == b"1\n"


def test_a_scheduler_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(Refusal, match=r"uv pip install --python .*dask\[distributed"):
        run(EXAMPLE, "--scheduler", "tcp://127.0.0.1:9")


@pytest.mark.peer
def test_a_malformed_scheduler_address_is_a_refusal():
    with pytest.raises(Refusal, match="Cannot reach a Dask scheduler"):
        run(EXAMPLE, "--scheduler", "nonsense://")


@pytest.mark.peer
def test_two_dask_workers_give_the_same_comparison():
    with two_dask_workers() as client:
        done = daypack("compare", *ARGUMENTS, "--scheduler", client.scheduler.address, "--json")
        jobs_by_process = dict(client.run(lambda dask_worker: (os.getpid(), dask_worker.state.executed_count)).values())
    assert untimed(json.loads(done.stdout)) == untimed(compared(*ARGUMENTS))
    assert len(jobs_by_process) == 2 and os.getpid() not in jobs_by_process
    assert sum(jobs_by_process.values()) == 7 and min(jobs_by_process.values()) > 0
