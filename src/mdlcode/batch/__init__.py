"""Many selections from one job file, on local processes or on a Dask cluster.

`runner` reads the jobs (`jobfile`), skips those with a result in the output directory (`store`),
and submits the rest to an executor (`executors`, `cluster`). Both executors run each job in a
supervised child process (`worker_pool`, `worker`). Only the runner writes results.
"""

from mdlcode.batch.comparison import Group
from mdlcode.batch.job import Job
from mdlcode.batch.jobfile import read_jobs
from mdlcode.batch.runner import Stopped, plan, run
from mdlcode.batch.summary import Row, Summary

__all__ = ["Group", "Job", "Row", "Stopped", "Summary", "plan", "read_jobs", "run"]
