"""Running a function over many items, on local processes or a Dask cluster, in bounded memory."""

import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import psutil

from pipelines.runtime.fingerprint import fingerprint
from pipelines.runtime.limits import collect_garbage_rarely
from signals.errors import CyclopathError, require

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
TASKS_A_WORKER = 4  # in flight: enough to keep it busy while the results wait, as for torch to load
CONNECT_TIMEOUT_S = 10
WORKER_TIMEOUT_S = 30  # a worker that was started with the run has joined by then


def parallel_map(
    function: Callable[[Any], Any], items: Iterable[Any], workers: int, scheduler: str | None = None
) -> Iterator[Any]:
    """Yield `function(item)` for each item, in order. Each call has one thread, so results repeat."""
    if scheduler is None and workers <= 1:
        yield from (_on_one_thread(function, item) for item in items)
        return
    with _cluster(scheduler, function) if scheduler else processes(workers) as (executor, slots):
        futures = (executor.submit(_on_one_thread, function, item) for item in items)
        window: deque[Future] = deque(islice(futures, TASKS_A_WORKER * slots))
        while window:
            result = window.popleft().result()
            window.extend(islice(futures, 1))
            yield result


def _on_one_thread(function: Callable[[Any], Any], item: Any) -> Any:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return function(item)


@contextmanager
def processes(workers: int) -> Iterator[tuple[Executor, int]]:
    """A pool of processes of one thread each, which end with the block, and their number."""
    # Unlike multiprocessing's pool, loky's also starts from a notebook or from a job of a joblib sweep.
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    # loky renews a worker that has grown, and warns of it.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    pool = ProcessPoolExecutor(workers, initializer=_follow_parent, initargs=(os.getpid(),), env=ONE_THREAD)
    try:
        yield pool, workers
    except BrokenProcessPool as error:
        raise CyclopathError(
            "a worker process died, perhaps for lack of memory; run the same command with fewer workers"
        ) from error
    finally:
        time.sleep(0.05)  # loky's manager thread fails if it is stopped while it hands out a task
        pool.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even by `kill -9`."""

    def watch() -> None:
        # On Windows a process keeps its parent's number after the parent has gone, so ask after the parent.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    collect_garbage_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(scheduler: str, function: Callable[[Any], Any]) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise CyclopathError("scheduler needs Dask; install cyclopath with its [dask] extra") from error
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CyclopathError(
            f"no Dask scheduler answers at {scheduler}; give tcp://HOST:PORT of one"
        ) from error
    with client:
        if not client.nthreads():
            print(
                f"Waiting up to {WORKER_TIMEOUT_S} s for a Dask worker to join {scheduler}", file=sys.stderr
            )
        try:
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
        except TimeoutError as error:
            raise CyclopathError(
                f"the Dask scheduler at {scheduler} has no workers; start one with `dask worker {scheduler}`"
            ) from error
        for worker, code in client.run(fingerprint, function).items():
            require(
                code == fingerprint(function),
                f"the Dask worker {worker} has other source code or libraries; install the same on all",
            )
        yield client.get_executor(pure=False), sum(client.nthreads().values())
