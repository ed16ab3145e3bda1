import os
from functools import partial

import pytest
from support.eval_parts import ScriptedWorker, fail_to_create_worker

from rocket_agent.errors import InputError, ServiceError
from rocket_agent.pool import JobFailure, Pool


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_jobs_run_once_in_reused_single_threaded_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    finished = list(Pool(workers=2).run_jobs(partial(ScriptedWorker, tmp_path / "closed"), range(20)))
    assert sorted((job, value["job"], value["threads"]) for job, value in finished) == [
        (job, job, "1") for job in range(20)
    ]
    processes = {value["pid"] for _, value in finished}
    assert len(processes) <= 2
    assert not any(map(is_running, processes))
    assert (tmp_path / "closed").exists()


def test_crash_fails_only_its_job():
    values = dict(Pool(workers=1).run_jobs(ScriptedWorker, ["raise", "exit", "die", "fine"]))
    assert values["raise"].reason.startswith("KeyError: 'lost' (eval_parts.py:")
    assert values["exit"] == JobFailure("The worker process exited with status 7.")
    assert "SIGKILL" in values["die"].reason
    assert values["fine"]["job"] == "fine"


def test_job_is_retried_after_worker_kill(tmp_path):
    [(job, value)] = Pool().run_jobs(ScriptedWorker, [tmp_path / "worker"])
    assert value["pid"] != int(job.read_text())


def test_heartbeat_timeout_ignores_total_job_duration():
    values = dict(Pool(workers=2, patience=2).run_jobs(ScriptedWorker, ["hang", "slow"]))
    assert "timed out" in values["hang"].reason
    assert values["slow"]["job"] == "slow"


def test_input_error_stops_pool_while_another_job_hangs():
    with pytest.raises(InputError, match="No such option"):
        list(Pool(workers=2).run_jobs(ScriptedWorker, ["hang", "input_error"]))


def test_worker_startup_failure_stops_pool():
    with pytest.raises(ServiceError, match="The weights are missing"):
        list(Pool().run_jobs(fail_to_create_worker, range(100)))
