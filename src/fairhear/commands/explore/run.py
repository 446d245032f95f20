"""`fairhear.explore`."""

import socket
import webbrowser
from pathlib import Path
from threading import Thread

from fairhear.commands.explore.completing import completed
from fairhear.commands.explore.options import USUAL_PORT, ExploreOptions
from fairhear.commands.explore.result import Explorer
from fairhear.commands.explore.results import read_results
from fairhear.corpus.load import load_corpus
from fairhear.errors import InputError
from fairhear.options import command
from fairhear.runtime.extras import require_extra

_LOOPBACK = "127.0.0.1"


@command(ExploreOptions)
def explore(options: ExploreOptions) -> Explorer:
    """Returns at once. A script keeps it serving with `.wait()`."""
    require_extra("explore", "Exploring")
    from fairhear.commands.explore.app import make_app, serving
    from fairhear.commands.explore.guard import Guard
    from fairhear.commands.explore.index import Index

    corpus = None if options.corpus is None else load_corpus(options.corpus, options)
    results = completed(read_results(Path(options.results).expanduser()), corpus)
    index, guard = Index(results), Guard()
    with _listening(options.port) as listener:
        index.prepare()
        server = serving(make_app(index, guard), listener)
    thread = Thread(target=server.serve_forever, daemon=True)
    thread.start()
    root = f"http://{_LOOPBACK}:{server.port}/"
    if options.browser:
        # A browser in the terminal does not return until it is closed.
        Thread(target=webbrowser.open, args=[f"{root}?once={guard.ticket()}"], daemon=True).start()
    return Explorer(
        f"{root}?token={guard.token}",
        str(results.folder),
        results.rows.height,
        _server=server,
        _thread=thread,
        notes=results.notes,
        settings=options.settings(),
    )


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        raise InputError(
            f"--port {port} cannot be used ({error.strerror}). Choose another."
        ) from None
