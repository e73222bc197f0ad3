"""The web application, and the server that runs it."""

import os

import duckdb
import waitress.server
from flask import Flask, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from crosscurrent.dashboard.access import is_loopback, protect
from crosscurrent.dashboard.api import api, as_json
from crosscurrent.dashboard.downloads import downloads
from crosscurrent.dashboard.pages import pages
from crosscurrent.dashboard.rendering import render
from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.query.analysis import Latest, NotFoundError

SHORTEST_TOKEN = 16
_LARGEST_REQUEST_BYTES = 2**16


def create_app(path: str | os.PathLike[str], token: str | None = None) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST_BYTES
    app.extensions["run"] = Latest(path)
    protect(app, token)
    for blueprint in (pages, downloads, api):
        app.register_blueprint(blueprint)
    for kind in (HTTPException, CrosscurrentError, duckdb.IOException):
        app.register_error_handler(kind, _explain)
    return app


def create_server(
    path: str | os.PathLike[str], host: str = "127.0.0.1", port: int = 0, token: str | None = None
) -> waitress.server.BaseWSGIServer:
    """Return a server that is already listening, and answers once its `run` is called."""
    if token is None and not is_loopback(host):
        raise UserError(f"other machines could reach {host}, so it needs a token: leave out --no-token")
    if token is not None and len(token) < SHORTEST_TOKEN:
        raise UserError(f"a token needs at least {SHORTEST_TOKEN} characters. `openssl rand -hex 16` makes one.")
    app, address = create_app(path, token), "127.0.0.1" if host.lower() == "localhost" else host
    try:
        return waitress.server.TcpWSGIServer(app, host=address, port=port, max_request_body_size=_LARGEST_REQUEST_BYTES)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "there is no such address"
        raise UserError(f"cannot listen on {host}, port {port}: {reason}. See --host and --port.") from None


def _explain(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        status, message = error.code or 500, str(error.description)
    else:
        status = 404 if isinstance(error, NotFoundError) else 400 if isinstance(error, UserError) else 500
        message = str(error)
    if request.path.startswith("/api/"):
        return as_json({"error": message}, status)
    return render("error.html", status=status, message=message), status
