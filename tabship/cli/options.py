"""The flags, each declared once for all the commands that take it."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def _option(panel: str, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


def _app_files(help: str) -> Any:
    return _option("Apps", f"{help} A file or a folder; repeatable. They are public.", metavar="PATH")


def _limit(text: str) -> Any:
    """`0.4` for every variant, or `int8=0.4,fp16=0.05`."""
    try:
        if "=" not in text:
            return float(text)
        return {name.strip(): float(value) for name, value in (pair.split("=") for pair in text.split(","))}
    except ValueError as error:
        raise typer.BadParameter(f"{text!r} is neither a number nor a list such as int8=0.4,fp16=0.05") from error


def _size(text: str) -> Any:
    """`450MB` for every variant, or `int8=450MB,fp16=900MB`. The sizes themselves are read with the other limits."""
    if "=" not in text:
        return text
    return {name.strip(): size for name, _, size in (pair.partition("=") for pair in text.split(","))}


def _limit_option(help: str, parser: Callable[[str], Any] = _limit, metavar: str = "N") -> Any:
    panel = "Limits (one value, or one per precision: int8=0.4,fp16=0.05; the defaults are in manifest.json)"
    return _option(panel, help, parser=parser, metavar=metavar)


Source = Annotated[
    str, typer.Argument(help="A folder, a .pt file, a Hub id, demo:decision or demo:agent.", show_default=False)
]
Out = Annotated[Path, typer.Option(help="The folder to write.", show_default=False)]
MovedSource = Annotated[str | None, typer.Option("--source", help="The export's checkpoint, if it has moved.")]

Precisions = Annotated[
    str | None,
    _option(
        "Export",
        "fp32, fp16, int8 or int4; several with commas. auto finds the smallest that meets the limits. "
        "Default: int8, or fp16 for an agent.",
    ),
]
Calibrate = Annotated[
    str | None,
    _option(
        "Export",
        "Round int8 and int4 weights to suit these cases. Alone: built-in ones, which a chat model gets unless "
        "this is `none`.",
        metavar="[FILE]",
    ),
]
Target = Annotated[str, _option("Export", "web is tuned for the browser; portable uses standard operators only.")]
Revision = Annotated[str | None, _option("Export", "A branch, tag or commit of the Hub repository.")]
Subfolder = Annotated[str | None, _option("Export", "The checkpoint's folder within SOURCE.")]
LayaCalibration = Annotated[Path | None, _option("Export", "A file from laya's save_calibration.")]
Tools = Annotated[
    str | None, _option("Export", "An agent's tools, as a path or hf:// address: meta.json, OpenAI functions or MCP.")
]
PtrArgs = Annotated[str | None, _option("Export", "The names of an agent's pointer rows, in order, with commas.")]
Fp16Compute = Annotated[
    bool | None,
    _option("Export", "Write graphs that compute in fp16, for GPUs that can. Default: unless a chat model."),
]

Cases = Annotated[Path | None, _option("Cases", "Your cases (JSON, CSV, Parquet, xlsx or text). They stay private.")]
Questions = Annotated[Path | None, _option("Cases", "A JSON file of questions, for rows that have none.")]
TextColumn = Annotated[str, _option("Cases", "The CSV column, or JSON key, that holds the state, prompt or text.")]
LabelColumn = Annotated[
    str, _option("Cases", "The one that holds the right answer. A CSV's labels make the question, if there is none.")
]
PairColumn = Annotated[
    str | None, _option("Cases", "The one that holds a pair's second text. Default: text_pair, if there is one.")
]

MaxMeanDp = Annotated[Any, _limit_option("Mean Δp, the largest difference between two answers' probabilities.")]
MaxWorstDp = Annotated[Any, _limit_option("Worst Δp.")]
MaxLogitDiff = Annotated[Any, _limit_option("Largest |Δlogit|, or difference in a regression model's values.")]
MaxRelativeError = Annotated[
    Any, _limit_option("Of an agent's or a chat model's outputs, a regression model's values, or embeddings.")
]
TieMargin = Annotated[Any, _limit_option("Lead up to which a top answer may change, or two neighbours swap.")]
MinAgreement = Annotated[Any, _limit_option("Share of equal top answers or nearest neighbours, from 0 to 1.")]
MinCosine = Annotated[Any, _limit_option("Lowest cosine of an embedding with PyTorch's.")]
MaxSize = Annotated[Any, _limit_option("A variant's download, such as 450MB.", _size, "SIZE")]

Json = Annotated[Path | None, _option("Reports", "Write the report to this file, as JSON.")]
Junit = Annotated[Path | None, _option("Reports", "Write it as JUnit XML.")]
Markdown = Annotated[Path | None, _option("Reports", "Write it as Markdown, as goes to GITHUB_STEP_SUMMARY if set.")]
Html = Annotated[Path | None, _option("Reports", "Write it as one page, with plots and the worst cases in full.")]
Baseline = Annotated[Path | None, _option("Reports", "An earlier JSON report. Fail if error or size has grown since.")]
Threshold = Annotated[
    float | None, _option("Reports", "Count the decisions whose confidence crosses this, from 0 to 1.", metavar="T")
]
Explain = Annotated[
    bool, _option("Reports", "Name the first layer at which a failing variant departs from PyTorch.", "--explain")
]

App = Annotated[
    str, _option("Apps", "Apps beside the playground, with commas: workflows, rag, decision-agent, memory, chat.")
]
Workflows = Annotated[list[Path] | None, _app_files("Your workflows, for the workflows app.")]
Documents = Annotated[list[Path] | None, _app_files("Your documents, for the rag app.")]
AgentTools = Annotated[list[Path] | None, _app_files("Your tools, for the decision-agent and chat apps.")]
Memories = Annotated[list[Path] | None, _app_files("Your starting facts, for the memory app.")]
Embedder = Annotated[
    str | None, _option("Apps", "The checkpoint or export that rag and memory search with. Default: all-MiniLM-L6-v2.")
]

Examples = Annotated[
    Path | None, _option("Site", "Cases to offer on the page, with PyTorch's answers. They are public.")
]
Title = Annotated[str | None, _option("Site", "The page's title. Default: the models' names.")]
License = Annotated[str | None, _option("Site", "The site's licence, and the model's if its checkpoint states none.")]

Backends = Annotated[str, _option("Browser", "The backends to check.")]
Require = Annotated[str | None, _option("Browser", "Fail unless every variant passes every case on this backend.")]
Cut = Annotated[bool | None, _option("Browser", "Gate WebGPU on a few layers. Default: if large and there is no GPU.")]
Timeout = Annotated[float, _option("Browser", "Seconds allowed for loading the model, and for each case.")]
Budget = Annotated[
    float | None, _option("Browser", "Run a sample of this many seconds for each graph. Default: every case.")
]
SoftwareBudget = Annotated[
    float | None, _option("Browser", "The same for software WebGPU. Default: 75, if WASM is checked too.")
]
ChromiumFlags = Annotated[
    list[str] | None, _option("Browser", "Replaces the GPU flags that tabship picks. Repeatable.", "--chromium-flag")
]
