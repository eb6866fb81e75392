import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")
# Commands would otherwise speak Chinese on a Chinese system.
os.environ["SOFTASSAY_LANG"] = "en"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared():
    """Real plant files. Few carry a licence, so they live beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real plant files are not in ../shared")
    return folder


@pytest.fixture(scope="module")
def browser():
    """An installed Chromium, Chrome or Edge. None is ever downloaded."""
    from playwright.sync_api import Error, sync_playwright

    paths = filter(None, map(shutil.which, ("chromium", "chromium-browser")))
    choices = [*({"executable_path": path} for path in paths), {"channel": "chrome"}, {"channel": "msedge"}]
    with sync_playwright() as playwright:
        for choice in choices:
            try:
                launched = playwright.chromium.launch(**choice)
            except Error:
                continue
            yield launched
            launched.close()
            return
    pytest.skip("no Chromium, Chrome or Edge was found")
