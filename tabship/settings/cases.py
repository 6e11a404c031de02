"""The settings that name files of cases, and say how to read them."""

from pathlib import Path
from typing import TYPE_CHECKING

from tabship.core.errors import InputError
from tabship.settings.declaration import Settings, flag
from tabship.settings.kinds import PATH, TEXT, PathLike

if TYPE_CHECKING:
    from tabship.core.cases.file import CasesFile


class ColumnSettings(Settings, panel="Cases"):
    questions: PathLike | None = flag(PATH, "A JSON file of questions, for rows that have none.")
    text_column: str = flag(TEXT, "The CSV column, or JSON key, that holds the state, prompt or text.", default="text")
    label_column: str = flag(
        TEXT,
        "The one that holds the right answer. A CSV's labels make the question, if there is none.",
        default="label",
    )
    pair_column: str | None = flag(
        TEXT, "The one that holds a pair's second text. Default: text_pair, if there is one."
    )

    def cases_file(self, path: PathLike | None) -> "CasesFile | None":
        # Its readers bring in numpy, without which `--help` and `doctor` must still work.
        from tabship.core.cases.file import CasesFile

        questions = Path(self.questions) if self.questions else None
        return CasesFile(Path(path), questions, self.text_column, self.label_column, self.pair_column) if path else None

    def require_rows_for_questions(self, *files: object) -> None:
        if self.questions is not None and not any(files):
            raise InputError("--questions supplies the questions for the rows of a file. Pass that file as well.")


class CaseSettings(ColumnSettings, panel="Cases"):
    cases: PathLike | None = flag(
        PATH, "Your cases (JSON, CSV, Parquet, xlsx or text). They stay private, and out of calibration."
    )
