"""Real JupyterLab. One server and one page serve all the tests of a file."""

import re

import pytest

from tests.support import lab


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with lab.server(folder) as address:
        yield folder, address


@pytest.fixture(scope="module")
def opened(browser, served):
    size = {"width": 1400, "height": 1400}
    with browser.new_page(viewport=size, permissions=["clipboard-read"]) as page:
        yield lab.Notebook(page, *served)


@pytest.fixture
def notebook(opened):
    yield opened
    complaints, opened.complaints[:] = list(opened.complaints), []
    assert complaints == []
    assert [url for url in opened.requests if not re.match(r"(blob:)?http://127|data:", url)] == []
