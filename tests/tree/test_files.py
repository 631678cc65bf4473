import os

import pytest

from patchseal.model.errors import InputError
from patchseal.tree.files import read_file


def test_a_pipe_is_read_and_one_that_nobody_writes_to_is_refused(tmp_path):
    reading, writing = os.pipe()
    os.write(writing, b"{}")
    os.close(writing)
    assert read_file(f"/dev/fd/{reading}", "report") == b"{}"
    os.close(reading)

    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError) as refusal:
        read_file(tmp_path / "pipe", "report")
    assert refusal.value.code == "unreadable-file"
