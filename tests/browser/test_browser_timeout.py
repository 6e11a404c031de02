"""A page that hangs costs one test, and not the run."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = """
import pytest

@pytest.fixture
def kept(browser):
    return browser.kept_page("sums", lambda page: page.evaluate("window.sum = 1 + 1"))

def test_frozen(page, kept):
    page.evaluate("() => { for (;;); }")

def test_next(kept):
    assert kept.evaluate("sum") == 2
"""


def test_a_frozen_page_fails_its_test_and_the_next_gets_a_new_browser(tmp_path):
    (tmp_path / "test_inner.py").write_text(TESTS)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment |= {"PYTHONPATH": str(Path(__file__).parents[1]), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "support.browser", "--browser-timeout=8", "--basetemp=inner"]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
    for words in ("1 failed, 1 passed in", "FAILED test_inner.py::test_frozen", "longer than --browser-timeout"):
        assert words in run.stdout
