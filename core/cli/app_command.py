"""The flags of ``idatlab app``. The module ``launch`` starts the server."""

from typing import Annotated

import typer


def app(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")] = False,
    shared: Annotated[bool, typer.Option("--shared", help="Serve a group, each in a private workspace.")] = False,
    listen: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="With --shared: listen here, not on 127.0.0.1.")
    ] = None,
    host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="With --shared: a name that visitors type; repeats.")
    ] = None,
) -> None:
    """Start the app, by default on this machine only."""
    from .launch import launch

    launch(port, open_browser=not no_browser, shared=shared, address=listen, hosts=host or [])
