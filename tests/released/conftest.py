import json
import shutil
from pathlib import Path

import pytest

RELEASED = Path(__file__).with_name("62a4a9a")


@pytest.fixture
def stored(tmp_path):
    """A copy of the files that the released version wrote."""
    return shutil.copytree(RELEASED, tmp_path / "stored")


@pytest.fixture
def expected():
    """What the released version read from them."""
    return json.loads((RELEASED / "expected.json").read_text())
