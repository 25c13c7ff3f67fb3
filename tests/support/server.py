"""The real command, under real gunicorn, on loopback."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests
from filelock import FileLock
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import Api
from tests.support.postgres import find_free_port

COMMAND = Path(sys.executable).with_name("scalekeeper")


@contextmanager
def pause_processes(process_ids):
    def send_signal(number):
        for each in process_ids:
            with suppress(ProcessLookupError):
                os.kill(each, number)

    try:
        send_signal(signal.SIGSTOP)
        yield
    finally:
        send_signal(signal.SIGCONT)


def wait_until(check, seconds=60):
    """Poll `check` until its result is true, and return that result."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.05)
    return result


def list_child_ids(process_id):
    with suppress(OSError):
        return [int(each) for each in Path(f"/proc/{process_id}/task/{process_id}/children").read_text().split()]
    return []


def list_descendant_ids(process_id):
    return [each for child in list_child_ids(process_id) for each in (child, *list_descendant_ids(child))]


class Server:
    """Keyword settings are the environment's, in lower case and without the prefix."""

    def __init__(self, directory, workers=2, **settings):
        self.directory, self.workers, self.port = directory, workers, find_free_port()
        self.data_dir, self.log = directory / "data", directory / "log"
        self.url = f"http://127.0.0.1:{self.port}"
        self.api = Api.from_url(self.url)
        self.settings = {"data_dir": self.data_dir} | settings
        self.process = None
        directory.mkdir(parents=True, exist_ok=True)

    def get_environment(self):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("SCALEKEEPER_")}
        return inherited | {f"SCALEKEEPER_{key.upper()}": str(value) for key, value in self.settings.items()}

    def launch(self, *arguments, prelude=None):
        """Start the process. `prelude` is Python code that runs in it first."""
        program = [sys.executable, "-c", f"import service.cli; {prelude}; service.cli.main()"] if prelude else [COMMAND]
        command = [*program, "serve", "--port", str(self.port), "--workers", str(self.workers), *arguments]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, env=self.get_environment(), cwd=self.directory, stdout=log, stderr=log, start_new_session=True
            )
        return self

    def wait_until_ready(self):
        deadline = time.monotonic() + 180
        while time.monotonic() < deadline and self.process.poll() is None:
            with suppress(requests.ConnectionError):
                if requests.get(f"{self.url}/readyz", timeout=30).ok:
                    return self
            time.sleep(0.02)
        raise AssertionError(f"the server did not start:\n{self.log.read_text()[-3000:]}")

    def start(self):
        return self.launch().wait_until_ready()

    def get_startup_error(self, *arguments):
        assert self.launch(*arguments).process.wait(180) != 0
        return self.log.read_text()

    def read_log_entries(self):
        """Parse the log, and fail on a line that is not JSON. The last line may be half written."""
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def get_worker_ids(self):
        def find_booted_ids():
            this_run = self.log.read_text().rpartition(f"({self.process.pid})")[2]
            ids = [int(each) for each in re.findall(r"Booting worker with pid: (\d+)", this_run)]
            return len(ids) >= self.workers and ids

        return wait_until(find_booted_ids)

    def get_job_ids(self):
        """Return the ids of the job processes, which are children of each worker's fork server."""
        fork_servers = [each for worker in list_child_ids(self.process.pid) for each in list_child_ids(worker)]
        return [each for fork_server in fork_servers for each in list_child_ids(fork_server)]

    def measure_memory(self, field="Pss"):
        """Return the bytes that all processes use. In the proportional set size a shared page counts once."""
        # Each worker has a fork server. A fork during the measurement would take its share out of the total.
        wait_until(lambda: len(list(list_descendant_ids(self.process.pid))) >= 2 * self.workers)
        total = 0
        for each in (self.process.pid, *list_descendant_ids(self.process.pid)):
            with suppress(OSError):
                rollup = Path(f"/proc/{each}/smaps_rollup").read_text()
                total += 1024 * sum(map(int, re.findall(rf"^{field}:\s*(\d+)", rollup, re.MULTILINE)))
        return total

    def read_metrics(self):
        families = text_string_to_metric_families(self.api.send("GET", "/metrics").expect(200).text)
        return [sample for family in families for sample in family.samples]

    def get_metric(self, name, **labels):
        """Return the sum of the samples of scalekeeper_`name` that have these labels."""
        samples = [each for each in self.read_metrics() if each.name == f"scalekeeper_{name}"]
        return sum(each.value for each in samples if each.labels.items() >= labels.items())

    @contextmanager
    def isolate_worker(self, index):
        """Pause the other workers, so that this one takes every new connection. For a server on SQLite."""
        ids = self.get_worker_ids()
        # A heavy fit may still be writing its cache file. Paused, it would keep this worker waiting on the lock.
        for lock in self.data_dir.glob("cache/*/*.lock"):
            with FileLock(lock, timeout=60):
                pass
        # So that none is paused in a checkpoint, holding the write lock.
        write_lock = FileLock(self.data_dir / "scalekeeper.db.lock", timeout=60)
        with write_lock, pause_processes(ids[:index] + ids[index + 1 :]):
            write_lock.release()
            yield

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """Send SIGKILL to every process of the server."""
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
