"""A real scheduler and worker processes on loopback."""

import subprocess
import sys

import pytest

import mdlcode
from mdlcode.model.file import to_json
from mdlcode.streaming.executors import DaskPartExecutor

LOOPBACK = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
OPTIONS = {"grammar": "tree", "max_depth": 2, "memory_limit": "4 MB", "sample_weight": "weight"}


@pytest.fixture
def cluster_and_workers(tmp_path_factory):
    from distributed import Client, LocalCluster

    with LocalCluster(n_workers=0, **LOOPBACK, scheduler_kwargs={"dashboard": False}) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard"]
        command += [f"--{name.replace('_', '-')}={value}" for name, value in LOOPBACK.items()]
        command += [f"--local-directory={tmp_path_factory.mktemp('workers')}"]
        workers = [subprocess.Popen(command) for _ in range(2)]
        try:
            with Client(cluster, set_as_default=False) as client:
                client.wait_for_workers(len(workers), timeout=120)
            yield cluster, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_same_model_although_a_worker_is_killed(
    cluster_and_workers, make_frame, write_parts, monkeypatch
):
    cluster, workers = cluster_and_workers
    directory, address = write_parts(make_frame(), n_parts=8), cluster.scheduler_address
    map_parts, functions = DaskPartExecutor.map_parts, []

    def map_parts_and_kill_worker(self, function, n_parts):
        functions.append(function)
        for result in map_parts(self, function, n_parts):
            if len(functions) == 3:  # the counting pass, while its other parts are pending
                workers[0].kill()
            yield result

    monkeypatch.setattr(DaskPartExecutor, "map_parts", map_parts_and_kill_worker)
    model = mdlcode.select(directory, "label", scheduler=address, **OPTIONS)
    assert workers[0].wait(timeout=60) != 0
    assert to_json(model) == to_json(mdlcode.select(directory, "label", **OPTIONS))
    assert model.verify(directory, scheduler=address)
    assert model.evaluate(directory, memory_limit="4 MB", scheduler=address) == model.evaluate(
        directory, memory_limit="4 MB"
    )

    make_frame().drop("x").write_parquet(directory / "part-99.parquet")
    with pytest.raises(mdlcode.MDLCodeError, match=r"part-99.*lacks 'x'"):
        mdlcode.select(directory, "label", scheduler=address, **OPTIONS)
