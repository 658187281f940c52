import os
import time

import pytest

from skipthought_tf.workers import worker_pool


@pytest.mark.slow
def test_a_worker_that_keeps_a_large_model_is_not_replaced():
    def load():
        os.kept_by_the_test = b"x" * 400_000_000
        time.sleep(1.1)  # loky looks at a worker's memory at most once a second.

    with worker_pool(1) as pool:
        first = pool.submit(os.getpid).result()
        pool.submit(load).result()
        assert pool.submit(os.getpid).result() == first
