"""A failure points at the user's own line."""

import contextlib

from mixcover.sims.bounds.failure import Failure


def test_the_place_is_not_in_a_context_manager():
    def mine():
        raise ValueError("no")

    try:
        contextlib.contextmanager(lambda: (yield))()(mine)()
    except ValueError as error:
        failure = Failure.of(error.with_traceback(error.__traceback__.tb_next), "mine")
    assert "(test_failure.py, line" in failure.reason
