import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data that cannot be shipped."""
    folder = os.environ.get("JOINTCAUSAL_SHARED")
    if not folder:
        pytest.skip("JOINTCAUSAL_SHARED is not set")
    return Path(folder)
