import gc
import json
from typing import NamedTuple

import pytest

from vllm_compat.tool.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def sites(self):
        return [(f["path"], f["line"], f["rule"]) for f in self.json["findings"]]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command line in an empty folder, with an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VLLM_COMPAT_CACHE", str(tmp_path / ".cache"))

    def run(*args):
        status = main([str(arg) for arg in args])
        return Result(status, *capsys.readouterr())

    yield run
    gc.enable()
