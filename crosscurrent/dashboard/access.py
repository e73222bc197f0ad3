"""Who may read and edit: the token, and the checks that keep other sites out."""

import hmac
import ipaddress
import secrets
from urllib.parse import urlsplit

from flask import Flask, Response, abort, current_app, redirect, request, session
from flask.typing import ResponseReturnValue

from crosscurrent.dashboard.rendering import render

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}
_SEND_THE_TOKEN = "Send the token in the header `Authorization: Bearer TOKEN`."


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def protect(app: Flask, token: str | None) -> None:
    app.after_request(_with_headers)
    app.before_request(_refuse_other_sites)
    if token is None:
        app.before_request(_require_loopback_name)
        return
    # Cookies know no ports, so each server has its own. It is signed, and does not hold the token.
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),
        SESSION_COOKIE_NAME=f"crosscurrent-{secrets.token_hex(4)}",
        SESSION_COOKIE_SAMESITE="Lax",
    )
    app.before_request(lambda: _require_token(token))
    app.add_url_rule("/sign-out", view_func=_sign_out, methods=["POST"])


def _sign_out() -> ResponseReturnValue:
    session.clear()
    return redirect("/", 303)


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        if name != "Content-Security-Policy" or name not in response.headers:
            response.headers[name] = value
    return response


def _require_loopback_name() -> None:
    """Otherwise a site could point its own name at 127.0.0.1, and then read the pages as its own."""
    if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
        abort(
            403, "Without a token, the dashboard answers only as localhost. Start it with --token to use other names."
        )


def _refuse_other_sites() -> None:
    """Browsers say where a request comes from. Other programs say nothing, and carry nobody else's cookies."""
    if request.method in ("GET", "HEAD"):
        return
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    is_own = site in ("same-origin", "none") if site else origin is None or origin.partition("://")[2] == request.host
    if not is_own:
        abort(403, "Edits must come from the dashboard's own pages.")


def _require_token(token: str) -> ResponseReturnValue | None:
    def is_right(offered: str) -> bool:
        return hmac.compare_digest(offered.strip().encode(), token.encode())

    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    if request.endpoint == "static" or (scheme.lower() == "bearer" and is_right(bearer)):
        return None
    if request.path.startswith("/api/"):
        return None if session.get("admitted") else abort(401, _SEND_THE_TOKEN)
    # The form posts to the page that was asked for, so that a link survives signing in. It may come from a tab that
    # was opened before another signed in.
    if "token" in request.form and (session.get("admitted") or is_right(request.form["token"])):
        session["admitted"] = True
        is_page = "GET" in current_app.create_url_adapter(request).allowed_methods()  # type: ignore[union-attr]
        return redirect("/" + request.full_path.lstrip("/\\").rstrip("?") * is_page, 303)
    return None if session.get("admitted") else (render("sign_in.html", refused="token" in request.form), 401)
