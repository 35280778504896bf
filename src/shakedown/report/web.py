"""What only the HTML has: live charts, other baselines, and tables too long for paper."""

import itertools
from functools import cache
from typing import Any

from shakedown.core.wording import printable
from shakedown.document import plots
from shakedown.document.blocks import Figure, Table
from shakedown.document.charts import Chart
from shakedown.report.markup import templates

_PHONE_WIDTH = 358  # pixels: 390 less the page's margins
_MAX_BASELINES = 16


@cache
def chart_library() -> bytes:
    """Vega, Vega-Lite and their tooltips as one script, which vl-convert carries."""
    import vl_convert

    return str(vl_convert.javascript_bundle()).encode()


def live_figure(
    figure: Figure, chart: Chart, description: dict[str, Any], colours: plots.Colours
) -> bytes:
    """The figure against each baseline, laid out for a phone and for a wider screen."""

    def view(baseline: str, caption: str, shown: Chart) -> dict[str, Any]:
        return {
            "baseline": printable(baseline),
            "caption": printable(caption),
            "narrow": plots.specification(shown, colours, _PHONE_WIDTH),
            "wide": description if shown is chart else plots.specification(shown, colours),
        }

    others = itertools.islice(figure.against.items(), 1, _MAX_BASELINES)
    views = [
        view(next(iter(figure.against), ""), figure.caption, chart),
        *(view(baseline, other.caption, other.draw()) for baseline, other in others),
    ]
    return _filled("figure", views=views)


def live_table(table: Table) -> bytes:
    """The table if paper lacks it, and against each baseline. Empty for most tables."""
    others = list(table.against.items())[:_MAX_BASELINES] if len(table.against) > 1 else []
    return _filled("table", table=table, others=others) if others or table.is_html_only else b""


def _filled(template: str, **values: object) -> bytes:
    html = templates(autoescape=True)
    html.filters["printable"] = printable
    html.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return html.get_template(f"web/{template}.html.jinja").render(values).encode()
