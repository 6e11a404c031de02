"""Which later runs may clear a failure from a site's record."""

import pytest

from tabship.bundles.record import unjudged, update_record
from tabship.bundles.site import open_site


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ({}, "passed"),
        ({"cases": 8, "cases_total": 8}, "failed"),
        ({"cases": 40}, "failed"),
        ({"private": False}, "failed"),
    ],
    ids=["same cases", "other cases", "out of time", "built-in cases"],
)
def test_failure_stands_until_its_cases_pass(later, status, site_copy):
    site = open_site(site_copy)
    blank = next(unjudged(site.models[0], "wasm"))
    failed = blank.model_copy(update={"status": "failed", "private": True, "cases": 900, "cases_total": 900})
    update_record(site_copy, site, [failed])
    record = update_record(site_copy, site, [failed.model_copy(update={"status": "passed", **later})])
    assert [verdict.status for verdict in record.verdicts if verdict.key == blank.key] == [status]
