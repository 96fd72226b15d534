"""The conflict viewer: a module and its explained plan as one HTML page, or as Graphviz.

`listing` joins the two, `flow` and `culprits` derive what the plan does not say, `payload` packs it all,
and `page` puts it beside the scripts in `static/`.
"""

from service.viewer.dot import render_dot
from service.viewer.page import landing_page, render_html

__all__ = ["landing_page", "render_dot", "render_html"]
