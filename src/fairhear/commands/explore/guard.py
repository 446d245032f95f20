"""Who is answered: only the holder of the token, on this machine, from the explorer's own pages."""

import secrets
from urllib.parse import urlsplit

from flask import Request, Response, g, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as AnyResponse

_LOCAL_NAMES = ("127.0.0.1", "localhost", "[::1]")
_POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src 'self' data:; "
    "media-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The token is in every address. A cookie would be sent to other users' ports too."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self._tickets: dict[str, bool] = {}

    def ticket(self) -> str:
        """Good for one visit, since other users can read the command that starts a browser."""
        self._tickets[ticket := secrets.token_urlsafe(24)] = True
        return ticket

    def check(self) -> AnyResponse | None:
        g.nonce = secrets.token_urlsafe(16)
        if not _is_local(request):
            return _refusal(may_renew=False)
        if secrets.compare_digest(request.args.get("token", "").encode(), self.token.encode()):
            return None
        if self._tickets.pop(request.args.get("once", ""), False):
            return redirect(url_for("pages.finding"))
        return _refusal(may_renew=request.method == "GET")


def with_safe_headers(response: Response) -> Response:
    response.headers.update(_HEADERS | {"Content-Security-Policy": _POLICY.format(g.nonce)})
    return response


def _is_local(request: Request) -> bool:
    """Any port will do, for a tunnel's may differ."""
    host = request.headers.get("Host", "").lower()
    name, _, port = host.rpartition(":")
    if (name if port.isdecimal() else host) not in _LOCAL_NAMES:
        return False
    if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        return False
    sources = (request.headers.get(header) for header in ("Origin", "Referer"))
    try:
        return all(urlsplit(each)[:2] == ("http", host) for each in sources if each is not None)
    except ValueError:
        return False


def _refusal(may_renew: bool) -> Response:
    return Response(render_template("refused.html", may_renew=may_renew), 403)
