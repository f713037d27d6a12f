import pytest
from outputs import cases


@pytest.fixture(params=cases.REPORTS, ids=lambda case: case.__name__)
def any_report(request):
    return request.param()


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    return cases.history(tmp_path_factory.mktemp("store"))
