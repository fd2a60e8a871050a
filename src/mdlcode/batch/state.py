"""The state of one run: which jobs are pending, finished or failed."""

from collections import deque
from contextlib import suppress
from functools import cache

from mdlcode.batch.comparison import compare_jobs
from mdlcode.batch.hashing import hash_file
from mdlcode.batch.history import TryHistory
from mdlcode.batch.job import Failure, Job, Result, StoredResult, Success, Task, create_task
from mdlcode.batch.store import ResultStore, create_stored_result
from mdlcode.batch.summary import Summary, build_summary
from mdlcode.errors import MDLCodeError


class RunState:
    """Hashes each table once, and matches the jobs with the results in `store`, if there is one."""

    def __init__(self, jobs: list[Job], store: ResultStore | None, *, is_dry_run: bool) -> None:
        self.jobs = jobs
        self.pending_tasks: deque[Task] = deque()
        self.unreadable_jobs: dict[str, Failure] = {}
        self.result_by_name: dict[str, StoredResult | Failure] = {}
        self._store = store
        self._writable_store = None if is_dry_run else store
        self._task_by_name: dict[str, Task] = {}
        if store:
            store.load()
        self._history = store.history if store else TryHistory({})
        self._create_tasks()
        self._n_reused = len(self.result_by_name)

    def reuse_displaced_results(self) -> None:
        """Take the results of renamed jobs, and of jobs whose change was reverted."""
        for task in self.pending_tasks:
            if success := self._store and self._store.find_displaced_result(task):
                with suppress(MDLCodeError):  # the task stays pending, and reports this error
                    self._add_success(task, success)
                    self._n_reused += 1
        self.pending_tasks = deque(
            task for task in self.pending_tasks if task.job.name not in self.result_by_name
        )

    def add_result(self, name: str, result: Result) -> StoredResult | Failure:
        """Record and save a job's result. A success that cannot be saved becomes a failure."""
        if isinstance(result, Success):
            try:
                return self._add_success(self._task_by_name[name], result)
            except MDLCodeError as error:
                result = Failure(str(error), result.seconds)
        self.result_by_name[name] = result
        if self._writable_store:
            with suppress(MDLCodeError):  # the summary still reports the cause
                self._writable_store.save_failure(name, result)
        return result

    def build_summary(self) -> Summary:
        successes = {
            name: result
            for name, result in self.result_by_name.items()
            if isinstance(result, StoredResult)
        }
        comparison = compare_jobs(list(self._task_by_name.values()), successes, self._history)
        return build_summary(self.jobs, self.result_by_name, comparison, self._n_reused)

    def _create_tasks(self) -> None:
        hash_table = cache(hash_file)
        for job in self.jobs:
            try:
                task = self._task_by_name[job.name] = create_task(job, hash_table)
            except MDLCodeError as error:
                self.unreadable_jobs[job.name] = Failure(str(error))
                continue
            self._history.add_task(task)
            if result := self._store and self._store.find_current_result(task):
                self.result_by_name[job.name] = result
            else:
                self.pending_tasks.append(task)

    def _add_success(self, task: Task, success: Success) -> StoredResult:
        save = self._writable_store.save_success if self._writable_store else create_stored_result
        result = self.result_by_name[task.job.name] = save(task, success)
        self._history.add_result(result)
        return result
