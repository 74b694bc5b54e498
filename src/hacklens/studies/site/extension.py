"""Our Sphinx extension: formulas as MathML, and no Thebe, so that pages need no CDN."""

from typing import Any

from docutils import nodes
from latex2mathml.converter import convert


def setup(app: Any) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (_visit, None), (_visit, None))
    app.connect("html-page-context", _drop_thebe, priority=900)
    return {"parallel_read_safe": True}


def _drop_thebe(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """jupyter-book adds Thebe's scripts twice, even with Thebe off, and the second copy throws."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename}{script.attributes}".lower()
    ]


def _visit(translator: Any, node: nodes.Element) -> None:
    latex = node.astext().replace(r"\arg", r"\operatorname{arg}")  # which the converter lacks
    if isinstance(node, nodes.math_block):
        formula = convert(latex, display="block")
        translator.body.append(f'<div class="hl-formula">{formula}</div>')
    else:
        translator.body.append(convert(latex))
    raise nodes.SkipNode
