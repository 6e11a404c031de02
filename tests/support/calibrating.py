"""Calibrating on fewer cases, which is enough for a tiny model."""

import pytest

from tabship.commands import precision_search
from tabship.exporter.calibration import calibrate


@pytest.fixture(scope="module", autouse=True)
def short_calibration():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(calibrate, "MAX_TOKENS", 3000)
        patch.setattr(precision_search, "SEARCH_CASES", 16)
        yield


def weights_of(export):
    return {name: sha256 for name, sha256 in export.file_hashes.items() if name.endswith(".data")}
