"""The explorer as a Flask application, and its server."""

import socket
from typing import Any

from flask import Flask, g, render_template, request, url_for
from jinja2 import ChoiceLoader, PackageLoader
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from fairhear.commands.explore import wording
from fairhear.commands.explore.actions import actions
from fairhear.commands.explore.guard import Guard, with_safe_headers
from fairhear.commands.explore.index import Index
from fairhear.commands.explore.pages import pages
from fairhear.commands.explore.view import View
from fairhear.errors import InputError
from fairhear.report.page import set_up


def make_app(index: Index, guard: Guard) -> Flask:
    app = Flask(__name__, static_folder=None)
    set_up(app.jinja_env)
    app.jinja_loader = ChoiceLoader([PackageLoader(__package__), PackageLoader("fairhear.report")])
    app.jinja_env.globals.update(says=wording, link=link, index=index)
    app.before_request(guard.check)
    app.after_request(with_safe_headers)
    app.url_defaults(lambda _, values: values.setdefault("token", guard.token))

    @app.before_request
    def read_address() -> None:
        # The plain view stands if the address cannot be read, for the page that says so.
        g.index, g.view = index, View.of(type(request.args)(), index.results)
        g.view = View.of(request.args, index.results)

    for kind in (InputError, OSError, HTTPException):
        app.register_error_handler(kind, _problem)
    app.register_blueprint(pages)
    app.register_blueprint(actions)
    return app


def link(page: str, /, **changes: Any) -> str:
    """To a page with the present filters and systems."""
    return url_for(page, **g.view.query(**changes))


def _problem(error: Exception) -> tuple[str, int]:
    if isinstance(error, HTTPException):
        return render_template("problem.html", message=error.description), error.code or 500
    return render_template("problem.html", message=str(error)), 400


class _Unlogged(WSGIRequestHandler):
    def log(self, *_: Any) -> None:
        """Addresses hold the token, and people's ids."""


def serving(app: Flask, listener: socket.socket) -> BaseWSGIServer:
    host, port = listener.getsockname()
    return make_server(host, port, app, True, request_handler=_Unlogged, fd=listener.fileno())
