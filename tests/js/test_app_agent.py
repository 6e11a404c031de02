"""What bundling does with a user's tools."""

import json

import pytest

from tabship.core.errors import InputError


def test_bad_tools_stop_the_bundle(app_site, tmp_path):
    path = tmp_path / "tools.json"
    path.write_text(json.dumps([{"id": "weather", "whenToUse": "rain"}]))
    with pytest.raises(InputError, match=r'(?s)--agent-tools: tools.json.*"reply" must.*another tool has this id'):
        app_site("decision-agent", agent_tools=path)
