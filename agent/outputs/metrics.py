"""The status as Prometheus metrics."""

import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from agent.status import Status

_Series = tuple[str, Callable[[Any], float | None], str]
_SOURCE: tuple[_Series, ...] = (
    ("source_up", lambda s: s["state"] == "up", "1 while the source can be read"),
    ("polls_total", lambda s: s["polls"], "Polls begun"),
    ("overruns_total", lambda s: s["overruns"], "Polls skipped, as the last was under way"),
    ("link_breaks_total", lambda s: s["breaks"], "Times that the connection broke"),
    ("bad_tags", lambda s: s["bad_tags"], "Tags with no good value in the last reading"),
)
_AREA: tuple[_Series, ...] = (
    ("scans_total", lambda a: a["scans"], "Scans made"),
    ("planned_scans_per_second", lambda a: a["planned_rate"], "The rate that the config asks"),
    ("sensor_score", lambda a: a["score"], "Of the last scan; absent if that was not scored"),
    ("sensor_threshold", lambda a: a["threshold"], "The score above which a scan is anomalous"),
    ("event_probability", lambda a: a["event_probability"], "Of the last event"),
)
_OUTPUT: tuple[_Series, ...] = (
    ("output_up", lambda o: not o["failure"], "0 while the output fails"),
    ("output_backlog", lambda o: o["waiting"], "Messages that wait"),
    ("output_sent_total", lambda o: o["sent"], "Messages delivered"),
)
_WHOLE: tuple[_Series, ...] = (
    ("state", lambda s: ("ok", "warning", "critical").index(s["state"]), "As `agent status` exits"),
    ("store_up", lambda s: not s["store"]["failure"], "0 while the database cannot be written"),
    ("store_bytes", lambda s: s["store"]["bytes"], "The database's size, with its log"),
    ("store_limit_bytes", lambda s: s["store"]["most_bytes"], "The config's max_size"),
    ("store_backlog", lambda s: s["store"]["waiting"], "Records that wait to be committed"),
)
_OPEN: _Series = ("open_alerts", lambda each: each["count"], "Alerts that are open")
_DROPPED: _Series = ("dropped_total", lambda each: each["count"], "Lost for want of room")


class MetricsServer:
    """One request at a time, so that no client can use up the gateway's threads."""

    def __init__(self, listen: tuple[str, int], status: Callable[[], Status]) -> None:
        self._status = status
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)

        class Server(WSGIServer):
            address_family = socket.AF_INET6 if ":" in listen[0] else socket.AF_INET

            def server_bind(self) -> None:
                """Without the base class's lookup of our name, which would contact DNS."""
                self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                self.socket.bind(listen)
                self.server_name, self.server_port = listen
                self.setup_environ()

            def handle_error(self, *request: object) -> None:
                """A client that hangs up or stays silent is no news."""

        self._server = Server(listen, _Handler)
        self._server.set_app(make_wsgi_app(registry))
        threading.Thread(target=self._server.serve_forever, name="metrics", daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        kinds = [alert["kind"] for alert in status["open_alerts"]]
        open_alerts = [{"name": k, "count": kinds.count(k)} for k in ("event", "sensor", "source")]
        dropped = [{"name": what, "count": n} for what, n in status["store"]["dropped"].items()]
        yield from _families(_WHOLE, None, [status])
        yield from _families(_SOURCE, "source", status["sources"])
        yield from _families(_AREA, "area", status["areas"])
        yield from _families(_OUTPUT, "output", status["outputs"])
        yield from _families([_OPEN], "kind", open_alerts)
        yield from _families([_DROPPED], "what", dropped)


class _Handler(WSGIRequestHandler):
    timeout = 2

    def log_message(self, *line: object) -> None: ...


def _families(
    table: Iterable[_Series], label: str | None, parts: Iterable[Mapping[str, Any]]
) -> Iterator[Metric]:
    for name, read, meaning in table:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        family = kind(f"plc_agent_{name}", meaning, labels=[label] if label else [])
        for part in parts:
            if (value := read(part)) is not None:
                family.add_metric([part["name"]] if label else [], float(value))
        yield family
