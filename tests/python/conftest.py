import shutil

import pytest
from scenes import ROOT


@pytest.fixture
def in_checkout(tmp_path, monkeypatch):
    """A current folder that has the checkout's data, and may be written to."""
    for folder in ("data", "config"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
