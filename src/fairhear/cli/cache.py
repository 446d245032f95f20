"""`fairhear cache`."""

from typing import Annotated

from typer import Option

from fairhear.cli import options
from fairhear.cli.run import run


def cache(
    clear: Annotated[bool, Option("--clear", help="Remove the entries.")] = False,
    older_than: Annotated[
        float | None, Option(metavar="DAYS", help="Remove only those computed this long ago.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Show or clear the cache of finished work."""
    run("cache", **locals())
