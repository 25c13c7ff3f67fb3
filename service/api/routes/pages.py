"""The report, the home page with its fit form, and signing in."""

import copy
import json
import re
from copy import replace
from urllib.parse import urlencode

import pyarrow.compute as pc

from service.api.fields import ChoiceOption, StringOption, describe
from service.api.listings import list_accessible_scalers
from service.api.pages.errors import SIGN_IN_PATH
from service.api.pages.rendering import HTML, make_redirect, render_page
from service.api.pages.report import render_report
from service.api.pages.viewer import PageOptions, Viewer
from service.api.refs import parse_name
from service.api.request import RequestContext
from service.api.response import Response, make_json_response
from service.api.route import Routes
from service.api.routes.catalog import PAGE_SIZE, ScalerPageOptions
from service.api.routes.fit import FitOptions, fit_scaler
from service.api.schemas import CSV_OPTION_NAMES, TableOptions
from service.errors import AuthenticationError
from service.operations.describe import describe_version
from service.operations.report import build_report
from service.role import Role
from service.tables import Table
from service.tables.inference import Content, classify_column

routes = Routes("service")

# A browser reads a path that starts with `//` or `/\` as another host.
LOCAL_PATH_PATTERN = re.compile(r"/(?![/\\])[!-~]*")
# A numeric outcome with more distinct values is taken for a target.
MAX_DETECTED_CLASSES = 10
FIRST_FIT = {
    "columns": ["income", "history", "verdict"],
    "rows": [[41000, 2, "denied"], [47500, 4, "denied"], [43000, 28, "approved"], [62000, 25, "approved"]],
    "label": "verdict",
}


@routes.add(
    "report",
    "GET",
    "/v1/scalers/{ref}/report",
    Role.READ,
    options=PageOptions,
    uses_version=True,
    media_types=(HTML,),
    errors=(409,),
)
def show_report(request: RequestContext) -> Response:
    """Show what a version does to distances, as one HTML page

    It is self-contained, and holds some training values but no id or kept column. Large tables are sampled.
    """
    report = build_report(request.get_stored_rows(), request.budget)
    tuning = describe_version(request.version, in_full=True).get("tuning")
    return render_report(report, tuning, Viewer.from_request(request).commands)


class HomeOptions(PageOptions, ScalerPageOptions):
    search = StringOption(metadata=describe("Only names that contain this, in any case."))


@routes.add("home", "GET", "/", Role.READ, options=HomeOptions, media_types=(HTML,))
def show_home(request: RequestContext) -> Response:
    """Open the console, which lists the scalers as an HTML page"""
    options, viewer = request.options, Viewer.from_request(request)
    prefix, limit, search = options.get("prefix", ""), options.get("limit", PAGE_SIZE), options.get("search", "")
    page = list_accessible_scalers(request, prefix, limit, options.get("cursor"), contains=search.strip())
    return render_page(
        "home.html",
        script="upload.js" if viewer.can_write else None,
        viewer=viewer,
        scalers=page.items,
        cursor=page.next,
        options=options,
        csv_options=sorted(CSV_OPTION_NAMES),
        first_command=viewer.commands.build_post("/v1/scalers/example", json.dumps(FIRST_FIT)),
    )


@routes.add(
    "console_columns", "POST", "/console/columns", Role.WRITE, options=TableOptions, takes_table=True, in_spec=False
)
def list_columns(request: RequestContext) -> Response:
    """List an uploaded table's columns, for the fit form"""
    return make_json_response({"columns": _parse_copy(request.require_table()).names})


class FitFormOptions(FitOptions):
    name = StringOption()
    outcome = StringOption()
    outcome_role = ChoiceOption(("label", "target"))


@routes.add("console_fit", "POST", "/console/fit", Role.WRITE, options=FitFormOptions, takes_table=True, in_spec=False)
def submit_fit(request: RequestContext) -> Response:
    """Fit a new scaler from the form, and redirect to its version"""
    options, table = dict(request.options), request.require_table()
    name, outcome, role = options.pop("name", ""), options.pop("outcome", None), options.pop("outcome_role", None)
    request.caller.authorize_scaler(parse_name(name))
    if outcome is not None:
        options = {"method": "auto", role or _detect_outcome_role(table, outcome): outcome} | options
    version = fit_scaler(replace(request, options=options), name).version
    assert version is not None
    return replace(make_redirect(f"/console/versions/{version.ref}"), version=version)


class SignInOptions(PageOptions):
    next = StringOption()
    replace = StringOption()


@routes.add("sign_in", "GET", SIGN_IN_PATH, Role.TRANSFORM, options=SignInOptions, in_spec=False)
def switch_token(request: RequestContext) -> Response:
    """Make the browser ask for another token, then redirect to `next`

    A browser keeps Basic credentials until they get a 401, so the current token gets one here.
    """
    next_path = request.options.get("next", "/")
    next_path = next_path if LOCAL_PATH_PATTERN.fullmatch(next_path) else "/"
    if "replace" not in request.options and Viewer.from_request(request).has_token:
        return make_redirect(f"{SIGN_IN_PATH}?{urlencode({'next': next_path, 'replace': request.actor})}")
    if request.options.get("replace") == request.actor:
        raise AuthenticationError("token_required", "Expected a token other than the current one.")
    return make_redirect(next_path)


def _parse_copy(table: Table) -> Table:
    """Parse a shallow copy, since a table can be parsed only once, and a fit does so with its roles."""
    parsed = copy.copy(table)
    parsed.parse_columns(())
    return parsed


def _detect_outcome_role(table: Table, name: str) -> str:
    parsed = _parse_copy(table)
    if name not in parsed.names:
        return "label"
    cells = parsed.get_cells(parsed.names.index(name))
    is_numeric = classify_column(cells) is Content.NUMBERS
    max_classes = max(2, min(MAX_DETECTED_CLASSES, len(cells) // 2))
    return "target" if is_numeric and len(pc.unique(cells.drop_null())) > max_classes else "label"
