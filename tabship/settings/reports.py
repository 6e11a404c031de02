"""The settings that name a gate's report files."""

from functools import cached_property

from tabship.core.errors import InputError
from tabship.settings.declaration import Settings, flag
from tabship.settings.kinds import NUMBER, PATH, SWITCH, PathLike


class FormatSettings(Settings, panel="Reports"):
    """Each format's flag has the format's name."""

    json: PathLike | None = flag(PATH, "Write the report to this file, as JSON.")
    junit: PathLike | None = flag(PATH, "Write it as JUnit XML.")
    markdown: PathLike | None = flag(PATH, "Write it as Markdown, as goes to GITHUB_STEP_SUMMARY if set.")
    html: PathLike | None = flag(PATH, "Write it as one page, with plots and the worst cases in full.")


class FallSettings(Settings, panel="Reports"):
    max_accuracy_fall: float | None = flag(
        NUMBER, "How far accuracy may fall from the earlier release's, from 0 to 1. Default: about 0.02."
    )

    @cached_property
    def allowed_fall(self) -> float | None:
        if (fall := self.max_accuracy_fall) is not None and not 0 <= fall <= 1:
            raise InputError(f"--max-accuracy-fall is {fall}. Give a number from 0 to 1, such as 0.02 for 2 points.")
        return fall


class ReportSettings(FormatSettings, FallSettings, panel="Reports"):
    baseline: PathLike | None = flag(PATH, "An earlier JSON report. Fail if accuracy fell, or error or size grew.")


class ExplainSettings(Settings, panel="Reports"):
    explain: bool = flag(SWITCH, "Name the first layer at which a failing variant departs from PyTorch.", default=False)
