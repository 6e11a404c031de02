"""The settings that name a gate's report files."""

from tabship.settings.declaration import Settings, flag
from tabship.settings.kinds import PATH, SWITCH, PathLike


class ReportSettings(Settings, panel="Reports"):
    """Each format's flag has the format's name."""

    json: PathLike | None = flag(PATH, "Write the report to this file, as JSON.")
    junit: PathLike | None = flag(PATH, "Write it as JUnit XML.")
    markdown: PathLike | None = flag(PATH, "Write it as Markdown, as goes to GITHUB_STEP_SUMMARY if set.")
    html: PathLike | None = flag(PATH, "Write it as one page, with plots and the worst cases in full.")
    baseline: PathLike | None = flag(PATH, "An earlier JSON report. Fail if error or size has grown.")


class ExplainSettings(Settings, panel="Reports"):
    explain: bool = flag(SWITCH, "Name the first layer at which a failing variant departs from PyTorch.", default=False)
