"""Who may read and edit: the token, and the checks that keep other sites out."""

import hmac
import ipaddress
import secrets
from urllib.parse import quote, urlencode, urlsplit

from flask import Flask, Response, abort, redirect, request, session
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import ImmutableMultiDict, MultiDict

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
    """Guard every route of `app`. With no token, whoever can reach it on loopback may read and edit."""
    app.after_request(_with_headers)
    if token is None:
        app.before_request(_require_loopback_name)
        app.before_request(_refuse_other_sites)
        return
    # Cookies know no ports, so each server has its own. It is signed, and does not hold the token.
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),
        SESSION_COOKIE_NAME=f"crosscurrent-{secrets.token_hex(4)}",
        SESSION_COOKIE_SAMESITE="Lax",
    )
    gate = _Gate(token)
    app.before_request(gate.check)
    app.add_url_rule("/sign-out", view_func=gate.sign_out, methods=["POST"])


class _Gate:
    """Admits requests that carry the token, or the cookie of a browser that has given it and not signed out."""

    def __init__(self, token: str) -> None:
        self._token = token
        # For each signed-in browser, the origin of the form that it signed in on. Behind a proxy that rewrites
        # `Host`, that is all that we know of our own address.
        self._origins: dict[str, str | None] = {}

    def check(self) -> ResponseReturnValue | None:
        """Return the answer to a request that may not go on to its route, and None for one that may."""
        if request.endpoint == "static":
            return None
        is_api = request.path.startswith("/api/")
        if not is_api and request.method == "GET" and "token" in request.args:
            return self._follow_link()
        if not is_api and "token" in request.form:
            return self._take_form()
        _refuse_other_sites(self._origins.get(session.get("admitted", "")))
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        if (scheme.lower() == "bearer" and self._is_right(bearer)) or self._is_signed_in():
            return None
        return abort(401, _SEND_THE_TOKEN) if is_api else _sign_in_form(refused=False)

    def sign_out(self) -> ResponseReturnValue:
        self._origins.pop(session.pop("admitted", ""), None)
        return redirect("/", 303)

    def _follow_link(self) -> ResponseReturnValue:
        if self._is_right(request.args["token"]):
            self._sign_in(origin=None)
        return _to_the_same_page() if self._is_signed_in() else _sign_in_form(refused=True)

    def _take_form(self) -> ResponseReturnValue | None:
        """Sign in, and go on to the page or the edit that the form interrupted."""
        if not self._is_right(request.form["token"]):
            _refuse_other_sites(request.headers.get("Origin") if len(request.form) == 1 else None)
            return _sign_in_form(refused=True)
        self._sign_in(request.headers.get("Origin"))
        request.form = ImmutableMultiDict(_without_token(request.form))
        if request.endpoint == "sign_out":
            return redirect("/", 303)
        return None if request.form and request.endpoint else _to_the_same_page()

    def _sign_in(self, origin: str | None) -> None:
        if not self._is_signed_in():
            session["admitted"] = secrets.token_hex(16)
        self._origins[session["admitted"]] = origin or self._origins.get(session["admitted"])

    def _is_signed_in(self) -> bool:
        return session.get("admitted") in self._origins

    def _is_right(self, offered: str) -> bool:
        return hmac.compare_digest(offered.strip().encode(), self._token.encode())


def _without_token(fields: MultiDict[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in fields.items(multi=True) if name != "token"]


def _sign_in_form(refused: bool) -> ResponseReturnValue:
    return render("sign_in.html", refused=refused, interrupted=_without_token(request.form)), 401


def _to_the_same_page() -> ResponseReturnValue:
    query = urlencode(_without_token(request.args))
    return redirect("/" + quote(request.path.lstrip("/")) + (query and f"?{query}"), 303)


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        if name != "Content-Security-Policy" or name not in response.headers:
            response.headers[name] = value
    return response


def _require_loopback_name() -> None:
    """Refuse other names: a site could point its own at 127.0.0.1, and then read the pages as its own."""
    if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
        abort(403, "With --no-token, the dashboard answers only as localhost.")


def _refuse_other_sites(own_origin: str | None = None) -> None:
    """Refuse an edit that a browser says is from another site. Other programs carry nobody else's cookies."""
    if request.method in ("GET", "HEAD"):
        return
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if site:
        is_own = site in ("same-origin", "none")
    else:
        is_own = origin is None or origin == own_origin or origin.partition("://")[2] == request.host
    if not is_own:
        abort(403, "Edits must come from the dashboard's own pages. A proxy in front of it should pass `Host`.")
