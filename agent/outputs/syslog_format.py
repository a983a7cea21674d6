"""An alert as an RFC 5424 message, whose text is either key=value pairs or CEF."""

import json
from importlib.metadata import version

from agent.config.outputs import SyslogConfig
from agent.errors import printable
from agent.store.writing.records import Message
from agent.times import MILLISECOND, parse_iso

APP = "plc-edge-agent"
LONGEST = 2048  # bytes, which every receiver should take
_FACILITIES = {"user": 1, "daemon": 3, "auth": 4} | {f"local{n}": 16 + n for n in range(8)}
_CRITICAL, _WARNING, _NOTICE = 2, 4, 5
_CEF_SEVERITIES = {_CRITICAL: 9, _WARNING: 5, _NOTICE: 1}
_BOM = "\ufeff"  # which the RFC requires before UTF-8


def syslog_line(config: SyslogConfig, message: Message) -> bytes:
    is_open, time = message["state"] == "opened", message["ended"] or message["started"]
    severity = _NOTICE if not is_open else _WARNING if message["kind"] == "source" else _CRITICAL
    head = f"<{8 * _FACILITIES[config.facility] + severity}>1 {time} {message['gateway']} {APP}"
    texts = {
        "area": message["area"] or "",
        "tags": "|".join(message["tags"]),
        "summary": message["summary"],
    }
    texts = {key: printable(text) for key, text in texts.items()}
    while True:
        fields = message | texts
        body = _cef(fields, severity) if config.format == "cef" else _pairs(fields)
        line = f"{head} - {message['state']} - {body}".encode()
        if len(line) <= LONGEST:
            return line
        longest = max(texts, key=lambda key: len(texts[key]))
        texts[longest] = texts[longest][: len(texts[longest]) * 3 // 4] + "..."


def _pairs(message: Message) -> str:
    keys = ("id", "state", "alert", "stored", "kind", "area", "started", "tags", "summary")
    text = " ".join(f"{key}={json.dumps(message[key], ensure_ascii=False)}" for key in keys)
    return text if text.isascii() else _BOM + text


def _cef(message: Message, severity: int) -> str:
    kind, state = message["kind"], message["state"]
    fields = {
        "externalId": message["id"],
        "dvchost": message["gateway"],
        "cat": kind,
        "start": parse_iso(message["started"]) // MILLISECOND,
        "end": message["ended"] and parse_iso(message["ended"]) // MILLISECOND,
        **_custom("cn1", "alert", message["alert"]),
        **_custom("cs1", "area", message["area"]),
        **_custom("cs2", "tags", message["tags"]),
        **_custom("cs3", "stored", json.dumps(message["stored"])),
        "msg": message["summary"],
    }
    extension = " ".join(
        f"{key}=" + str(value).replace("\\", "\\\\").replace("=", "\\=")
        for key, value in fields.items()
        if value is not None
    )
    header = (APP, APP, version(APP), f"{kind}-{state}", f"{kind} alert {state}")
    return f"CEF:0|{'|'.join(header)}|{_CEF_SEVERITIES[severity]}|{extension}"


def _custom(key: str, label: str, value: object) -> dict[str, object]:
    return {f"{key}Label": label, key: value} if value else {}
