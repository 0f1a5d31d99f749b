"""A handler whose own thread receives SIGTERM. The kernel may deliver a process's signal to any of its threads."""

import signal
import threading

import rondo


@rondo.function
def signal_own_thread() -> None:
    signal.pthread_kill(threading.get_ident(), signal.SIGTERM)
