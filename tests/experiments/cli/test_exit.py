"""The command leaves without a last garbage collection, unless a user's code has run."""

import subprocess

from commands import MIXCOVER


def test_a_file_that_a_users_bound_leaves_open_is_written(tmp_path):
    (tmp_path / "mine.py").write_text(
        "log = open('log.txt', 'w')\ndef wide(n, delta):\n    log.write('called')\n    return 0.5"
    )
    command = [*MIXCOVER, "bound", "--n", "100", "--bound", "mine.py:wide"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "called" in (tmp_path / "log.txt").read_text()
