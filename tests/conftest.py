import os

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves run in parallel
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")
pytest.register_assert_rewrite("tests.helpers")


@pytest.fixture
def real_data():
    """The folder of real recordings: $BSS_DATA_ROOT, or ../shared/data."""
    from tests.helpers import DATA_ROOT

    if not DATA_ROOT.is_dir():
        pytest.skip(f"the SiSEC and RWCP recordings are not at {DATA_ROOT}")
    return DATA_ROOT
