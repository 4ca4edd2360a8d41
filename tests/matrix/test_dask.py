import os
import signal
import threading

import pytest

from tests.matrix.support import QUESTIONS, RIGHT, code, findings, frozen, hangs, matrix, records, says, serving
from tests.support import two_dask_workers

pytestmark = pytest.mark.peer


@pytest.fixture
def client(fresh_code):
    with two_dask_workers() as client:
        yield client


def test_two_worker_processes_run_sandboxed_slots_side_by_side(tmp_path, client):
    both = threading.Barrier(2, timeout=120)
    with serving(lambda _: both.wait() >= 0 and code(RIGHT)) as model:
        folder = frozen(tmp_path, url=model.url, agent={"kind": "one-request"}, repetitions=4, parallel=2)
        matrix("run", folder.path, "--scheduler", client.scheduler.address)
    assert {record.worker for record in records(folder)} == set(client.run(os.getpid).values()) - {os.getpid()}
    assert [record.historical_passed for record in records(folder)] == [True] * 4 and not findings(folder)


def test_a_slot_whose_worker_dies_is_interrupted_and_not_run_again(tmp_path, client):
    def kills_its_worker(model):
        for pid, busy in client.run(lambda dask_worker: (os.getpid(), dask_worker.state.executing_count)).values():
            if busy:
                os.kill(pid, signal.SIGKILL)
        return hangs(model)

    with serving(kills_its_worker, says("Yes.")) as model:
        folder = frozen(tmp_path, QUESTIONS, model.url, repetitions=2)
        matrix("run", folder.path, "--scheduler", client.scheduler.address)
    assert [record.outcome for record in records(folder)] == ["interrupted", "completed"] and len(model.received) == 2
