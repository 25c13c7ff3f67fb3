"""Render a template as a response: escaped, with inline assets, under a policy that allows nothing else."""

import base64
import hashlib
from copy import replace
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from service.api.pages import formatting
from service.api.response import Response, make_response

HTML = "text/html"

_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, lstrip_blocks=True
)
_templates.filters |= {
    "number": formatting.format_number,
    "numbers": formatting.format_numbers,
    "percent": formatting.format_percent,
    "score": formatting.format_score,
    "counted": formatting.format_count,
    "json": formatting.format_json,
    "input": formatting.format_input,
    "cell": formatting.render_cell,
    "short": formatting.shorten_text,
    "name": formatting.render_name,
    "names": formatting.render_names,
    "message": formatting.render_message,
}
_templates.globals["score_names"] = formatting.SCORE_NAMES


def render_page(template: str, *, status: int = 200, script: str | None = None, **values: Any) -> Response:
    """Render `template` with `values`. `script` names the one script file that the page may run."""
    style, style_source = _load_assets("page.css", "console.css")
    policy = f"default-src 'none'; style-src {style_source}; img-src data:; base-uri 'none'; form-action 'self'"
    code = None
    if script:
        code, script_source = _load_assets(script)
        policy += f"; script-src {script_source}; connect-src 'self'"
    # The page repeats the policy, so that it applies to a saved copy too.
    page = _templates.get_template(template).render(style=style, script=code, policy=policy, **values)
    headers = (
        ("Content-Security-Policy", f"{policy}; frame-ancestors 'none'"),
        ("X-Content-Type-Options", "nosniff"),
        # Under `no-referrer` a form is sent with `Origin: null`, which the cross-site check rejects.
        ("Referrer-Policy", "same-origin"),
        ("Cache-Control", "no-store"),
    )
    return replace(make_response(page.encode(), HTML, headers), status=status)


def make_redirect(path: str) -> Response:
    return Response(b"", HTML, 303, (("Location", path), ("Cache-Control", "no-store")))


@cache
def _load_assets(*file_names: str) -> tuple[Markup, str]:
    """Return the files' concatenated text, and its hash as a source for the content security policy."""
    text = "".join(files(__package__).joinpath("templates", name).read_text("utf-8") for name in file_names)
    return Markup(text), f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
