"""The agent's policy and tools, in Node, and what bundling does with a user's tools."""

import json

import pytest

from support.apps import run_js_tests
from support.mock_services import serving_services
from tabship.core.errors import InputError

APP = "decision-agent"


def test_policy_and_content():
    run_js_tests(APP)


def test_tools(monkeypatch):
    with serving_services() as url:
        monkeypatch.setenv("MOCK_SERVICES", url)
        run_js_tests("tools")


def test_bad_tools_stop_the_bundle(app_site, tmp_path):
    path = tmp_path / "tools.json"
    path.write_text(json.dumps([{"id": "weather", "whenToUse": "rain"}]))
    with pytest.raises(InputError, match=r'(?s)--agent-tools: tools.json.*"reply" must.*another tool has this id'):
        app_site(APP, agent_tools=path)
