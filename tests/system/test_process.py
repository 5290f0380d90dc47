import signal
import threading
import time

import pytest

from repromatrix.system.process import Stop, map_in_parallel


def test_a_ctrl_c_that_does_not_wake_the_main_thread_is_seen():
    stop = Stop()

    def work(_):
        time.sleep(0.1)
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        was_stopped.append(stop.wait(10))

    was_stopped, before = [], signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            map_in_parallel(work, [1], 1, stop)
    finally:
        signal.signal(signal.SIGINT, before)
    assert was_stopped == [True]
