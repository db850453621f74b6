import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent

# Compiled models are kept apart from the user's own.
os.environ.setdefault("PPCHECK_CACHE", str(ROOT / ".kernel_cache"))


@pytest.fixture(scope="session")
def reference():
    """The folder of other tools' results."""
    folder = ROOT.parent / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the reference data are not beside the checkout")
    return folder
