import os
import signal
import stat
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from agent.cli import options
from agent.errors import UserError, explain

NICENESS = 10  # so that the agent's scans come first
STOPS = {signal.SIGINT, signal.SIGTERM}


def console(
    config: options.Config = None,
    db: options.Database = None,
    listen: Annotated[
        str, typer.Option(metavar="ADDRESS:PORT", help="Any but this machine's own needs --users.")
    ] = "127.0.0.1:8470",
    users: Annotated[Path | None, typer.Option(help="A file with lines of name:password.")] = None,
    certificate: Annotated[Path | None, typer.Option(help="A PEM file, for HTTPS.")] = None,
    private_key: Annotated[Path | None, typer.Option(help="Its key, as a PEM file.")] = None,
    cleartext: Annotated[
        bool, typer.Option("--cleartext", help="Let passwords cross the network without HTTPS.")
    ] = False,
) -> None:
    """Serve web pages for looking into alerts, acknowledging and shelving them.

    Example: agent console --db replay.db
    """
    from cheroot.ssl.builtin import BuiltinSSLAdapter
    from cheroot.wsgi import Server

    from agent.config.urls import is_loopback, parse_listen
    from agent.console.guard import read_users
    from agent.console.pages import make_app
    from agent.store.database import reading

    try:
        host, port = parse_listen(listen)
    except ValueError:
        raise UserError(f"write --listen like 127.0.0.1:8470, not {listen}") from None
    if (certificate is None) != (private_key is None):
        raise UserError("--certificate and --private-key go together")
    if not is_loopback(host) and not users:
        raise UserError(
            f"others can reach {host}, so give --users, a file with lines of name:password"
        )
    if not is_loopback(host) and not (certificate or cleartext):
        raise UserError(
            "passwords would cross the network unencrypted. "
            "Give --certificate and --private-key, or --cleartext"
        )
    with reading(path := options.database_path(config, db)):
        app = make_app(path, read_users(users) if users else {})
    os.nice(NICENESS)
    # Waited for, and not raised: an exception amid the server's own locks would hang its stop.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
    server = Server((host, port), app, numthreads=8, server_name="console", request_queue_size=32)
    server.max_request_header_size = 64_000
    try:
        if certificate:
            # With no password given, an encrypted key would prompt for one.
            server.ssl_adapter = BuiltinSSLAdapter(
                certificate, private_key, private_key_password=""
            )
    except OSError as error:
        raise UserError(f"cannot use {certificate} with {private_key}: {explain(error)}") from None
    try:
        server.prepare()
    except OSError:
        raise UserError(
            f"cannot listen on {listen}: it is in use, or not this machine's. Change --listen."
        ) from None
    threading.Thread(target=server.serve, name="console", daemon=True).start()
    print(
        f"Open http{'s' * bool(certificate)}://{listen}/ for {path}. Ctrl-C stops.", file=sys.stderr
    )
    if users and users.stat().st_mode & stat.S_IROTH:
        print(f"Warning: everyone can read the passwords. Run: chmod o-r {users}", file=sys.stderr)
    signal.sigwait(STOPS)
    server.stop()
