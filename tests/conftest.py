import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from irkit.dialects import DIALECTS
from irkit.ir.registry import load_dialect
from tests.support.oracle import require

# Kernels and other subprocesses run this checkout, whatever is installed.
_ROOT = Path(__file__).parents[1]
os.environ["PYTHONPATH"] = os.pathsep.join(map(str, (_ROOT, _ROOT / "widgets")))

# `is_a` rejects an unknown op name only in a dialect that is loaded.
for _dialect in DIALECTS.split():
    load_dialect(_dialect)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--programs", type=int, default=200, help="how many random programs to try")
    parser.addoption("--fuzz-seconds", type=int, default=0, help="how long to fuzz the parser")
    parser.addoption("--fuzz-seed", type=int, default=0, help="the first seed of such a run")


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        part = metafunc.definition.get_closest_marker("one_seed_in")
        programs = metafunc.config.getoption("programs") // (part.args[0] if part else 1)
        metafunc.parametrize("seed", range(programs))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as it,
    ):
        yield it


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1400, "height": 1100}) as opened:
        yield opened
