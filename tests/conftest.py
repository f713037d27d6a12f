import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data(require):
    """The folder of real data sets, which is kept outside the repository."""
    require(SHARED_DATA.is_dir(), "The folder of real data sets (../shared/data)")
    return SHARED_DATA


@pytest.fixture(scope="session")
def require():
    """Skip a test whose program or data is absent, except in CI, where that is a failure."""

    def check(found, program):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is absent")
        return found

    return check
