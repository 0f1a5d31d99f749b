import signal
import sys
from pathlib import Path

import rondo
from processes import TIMEOUT, Node, run_process, wait_until


def test_second_signal_requeues_a_stuck_handler_and_exits(node: Node, client: rondo.Client) -> None:
    command = [sys.executable, "-m", "rondo", "stuck", "--drain-timeout=3600", "--grace-period=0.05"]
    with run_process(*command, environment=node.environment, directory=Path(__file__).parent / "apps") as worker:
        task = client.submit(rondo.Function("block_forever", None, None))
        wait_until(lambda: task.get_status().percent == 1)
        worker.send_signal(signal.SIGTERM)
        worker.send_signal(signal.SIGINT)
        assert worker.wait(TIMEOUT) == 0
    assert task.get_status().state == "ready"


def test_signal_that_another_thread_receives_stops_the_worker(node: Node, client: rondo.Client) -> None:
    command = [sys.executable, "-m", "rondo", "signal_to_thread"]
    with run_process(*command, environment=node.environment, directory=Path(__file__).parent / "apps") as worker:
        task = client.submit(rondo.Function("signal_own_thread", None, None))
        assert worker.wait(TIMEOUT) == 0
    assert task.get_status().state == "succeeded"
