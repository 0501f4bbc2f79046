"""Lets in only those who have the token, and nothing that another site's page asks for."""

import secrets
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

LOOPBACK = ("127.0.0.1", "::1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def guard(app: Flask, token: str, cookie: str, is_loopback: bool) -> None:
    """The page's own requests carry the token. A cookie serves only for links and pictures."""

    def is_token(given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(), token.encode())

    @app.before_request
    def admit() -> None:
        if is_loopback and urlsplit(f"//{request.host}").hostname not in LOOPBACK:
            abort(403, "This server answers only to localhost.")
        is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        is_entry = request.path == "/" and "token" in request.args  # as by a link in an email
        origin = urlsplit(request.origin).netloc if request.origin else request.host
        if origin != request.host or (is_foreign and not is_entry):
            abort(403, "Requests from other sites are refused.")
        given = request.headers.get("X-Token") or request.args.get("token")
        if not request.path.startswith("/api/"):
            given = given or request.cookies.get(cookie)
        if not is_token(given):
            abort(403, "Open the address that `course mark` printed, with its token.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.path == "/" and response.status_code == 200:
            response.set_cookie(cookie, token, httponly=True, samesite="Strict")
        return response
