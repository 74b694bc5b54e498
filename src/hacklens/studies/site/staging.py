"""Turn an executed notebook into a page: a banner and findings on top, and no runner debris."""

import json
import re
from typing import Any

from hacklens import store
from hacklens.studies import outputs
from hacklens.studies.results import read_findings
from hacklens.studies.run.notebooks import cell_source, cell_tags
from hacklens.studies.run.runs import Run
from hacklens.studies.site.colab import SETUP_TAG

DOWNLOADS_FOLDER = "downloads"

_SMALL_RUN = (
    "This page was built by a small run (the **{}** profile). Its conclusions and intervals are "
    "the full run's, loaded from `data/reference/`; its own results are marked *this run*, and "
    "go with a sentence's first bracket."
)
_FULL_RUN = "This page ran the **full** profile. The notebook's defaults are a smaller run."
_PRESENTS = re.compile(r"chapter\.(show|explore|animate|finding|estimates|say|table|keep|record)\(")
_CHECKS = re.compile(r"chapter\.(claim|finish)\(|[ )]|$")
_SETS_UP = re.compile(r"^chapter = Chapter\(", re.MULTILINE)
_LONGEST_OPEN_PRESENTATION = 3


def stage_notebook(run: Run) -> str:
    """The page for a finished run, as notebook JSON."""
    notebook = json.loads(run.executed_notebook.read_bytes())
    cells = [staged for cell in notebook["cells"] if (staged := _stage_cell(cell, run))]
    opening = next(cell for cell in cells if cell["cell_type"] == "markdown")
    introduction, heading, rest = cell_source(opening).partition("\n## ")
    opening["source"] = f"{introduction}\n\n{_findings_box(run)}{_banner(run)}{heading}{rest}"
    notebook["cells"] = cells
    notebook["metadata"] = {
        key: notebook["metadata"][key] for key in ("kernelspec", "language_info")
    }
    return json.dumps(notebook, indent=1, sort_keys=True)


def _findings_box(run: Run) -> str:
    shipped = store.data_path("reference", run.notebook.name)
    is_own = run.profile == "full" or not shipped.is_dir()
    findings = read_findings(run.folder / "reference" if is_own else shipped)
    lines = "".join(f"- {sentence}\n" for sentence in findings["sentence"][findings["headline"]])
    return (
        f":::{{admonition}} What the full run found\n:class: tip\n{lines}:::\n\n" if lines else ""
    )


def _banner(run: Run) -> str:
    minutes = run.notebook.settings.get("minutes", 1)
    note = _FULL_RUN if run.profile == "full" else _SMALL_RUN.format(run.profile)
    download = f"{{download}}`Download it </{DOWNLOADS_FOLDER}/{run.notebook.path.name}>`"
    return (
        f":::{{container}} hl-banner\n{note} Brackets hold a 95% interval "
        f"and the sample size. {download}, or run `hacklens run {run.notebook.name}` "
        f"(about {minutes} min on two cores).\n:::\n"
    )


def _stage_cell(cell: dict[str, Any], run: Run) -> dict[str, Any] | None:
    tags, source = cell_tags(cell), cell_source(cell)
    if {SETUP_TAG, "injected-parameters"}.intersection(tags):
        return None
    cell["metadata"] = {}
    if cell["cell_type"] != "code":
        return cell
    if all(map(_CHECKS.match, source.splitlines())) and not cell["outputs"]:
        return None
    if "parameters" in tags:
        cell["source"] = _parameters_used(run)
    elif "show-input" not in tags and _is_routine(source):
        cell["metadata"]["tags"] = ["hide-input"]
    cell["outputs"] = [_stage_output(output) for output in cell["outputs"]]
    return cell


def _parameters_used(run: Run) -> str:
    lines = []
    for name, value in run.all_parameters.items():
        parameter = run.notebook.parameters[name]
        default = f" (default {parameter.default!r})" * (value != parameter.default)
        comment = f"{parameter.comment}{default}".strip()
        lines.append(f"{name} = {value!r}  # {comment}".rstrip(" #"))
    return "\n".join(lines)


def _is_routine(source: str) -> bool:
    """Imports, plotting and reporting are folded. A class or function being taught is not."""
    if re.search(r"^class ", source, re.MULTILINE):
        return False
    presents = _PRESENTS.search(source) and source.count("\n") >= _LONGEST_OPEN_PRESENTATION
    return bool(presents or _SETS_UP.search(source))


def _stage_output(output: dict[str, Any]) -> dict[str, Any]:
    data = output.get("data", {})
    data.pop(outputs.WIDGET_MIME, None)  # blank without a kernel; its HTML twin is shown instead
    if "image/png" in data:  # the site builder would drop the alt text
        alt = output["metadata"].get("image/png", {}).get("alt", "")
        data["text/html"] = outputs.image_tag("".join(data.pop("image/png")).strip(), alt)
    return output
