"""Mosquitto, rsyslog and a web server on loopback, with an authority of the test's own."""

import getpass
import json
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.helpers import free_port
from tests.peers.libmodbus import running
from tests.records import eventually


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"no {name}")


def make_certificates(folder):
    """ca, server and client, each as .pem and .key; and stranger, which no authority has signed."""
    new = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    for name, more in (
        ("ca", "-addext keyUsage=keyCertSign"),
        ("stranger", ""),
        ("server", f"{signed} -addext subjectAltName=IP:127.0.0.1"),
        ("client", signed),
    ):
        own = f"-subj /CN={name} -keyout {name}.key -out {name}.pem {more}".split()
        subprocess.run([*new, *own], cwd=folder, check=True, capture_output=True)
    return folder


@contextmanager
def serving(port, *command):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running(*command) as process:
        eventually(listens)
        yield
        process.terminate()
        process.wait()


class Mosquitto:
    """It keeps a subscriber's messages while that is away, across its own restarts too."""

    def __init__(self, folder, certificates, is_read_only=False):
        self._folder, self._plain, self.port = folder, free_port(), free_port()
        (folder / "acl").write_text("pattern read #\n")
        (folder / "password").write_text("s3cret\n")
        add_user = [program("mosquitto_passwd"), "-c", "-b", folder / "users", "agent", "s3cret"]
        subprocess.run(add_user, check=True, capture_output=True)
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nallow_anonymous true\nlog_dest none\n"
            f"password_file {folder}/users\n"
            f"persistence true\npersistence_location {folder}/\n"
            f"listener {self._plain} 127.0.0.1\nlistener {self.port} 127.0.0.1\n"
            f"certfile {certificates}/server.pem\nkeyfile {certificates}/server.key\n"
            + f"acl_file {folder}/acl\n"
            * is_read_only
        )
        self.keys = {
            "url": f"mqtts://127.0.0.1:{self.port}",
            "ca": str(certificates / "ca.pem"),
            "username": "agent",
            "password": {"file": str(folder / "password")},
        }

    @contextmanager
    def up(self):
        with serving(self._plain, program("mosquitto"), "-c", self._folder / "mosquitto.conf"):
            yield

    def subscribe(self):
        self._receive("alerts", "-E", "-c", "-i", "siem")

    def alerts(self):
        """Those that came since the last call, each with its QoS."""
        return self._receive("alerts", "-W", "1", "-c", "-i", "siem")

    def retained_status(self):
        return self._receive("status", "-W", "1", "-C", "1", "--retained-only")[0]

    def _receive(self, leaf, *options):
        where = f"-h 127.0.0.1 -p {self._plain} -q 1 -t plc-edge-agent/gw1/{leaf} -F %j".split()
        done = subprocess.run([program("mosquitto_sub"), *where, *options], capture_output=True)
        lines = map(json.loads, done.stdout.splitlines())
        return [json.loads(line["payload"]) | {"qos": line["qos"]} for line in lines]


class Rsyslog:
    """It writes down each message as it has parsed it."""

    def __init__(self, folder, certificates):
        self._folder, self.ports = folder, {name: free_port() for name in ("udp", "tcp", "tls")}
        fields = ("inputname", "pri", "protocol-version", "hostname", "app-name", "msgid", "msg")
        where = 'address="127.0.0.1" ruleset="all"'
        (folder / "rsyslog.conf").write_text(f"""
            global(defaultNetstreamDriverCAFile="{certificates}/ca.pem"
                   defaultNetstreamDriverCertFile="{certificates}/server.pem"
                   defaultNetstreamDriverKeyFile="{certificates}/server.key"
                   net.enableDNS="off")
            module(load="imudp") module(load="imtcp")
            template(name="parsed" type="list" option.jsonf="on") {{
                {" ".join(f'property(name="{f}" outname="{f}" format="jsonf")' for f in fields)} }}
            ruleset(name="all") {{ action(type="omfile" file="{folder}/syslog" template="parsed") }}
            input(type="imudp" name="udp" {where} port="{self.ports["udp"]}")
            input(type="imtcp" name="tcp" {where} port="{self.ports["tcp"]}")
            input(type="imtcp" name="tls" {where} port="{self.ports["tls"]}" streamDriver.mode="1"
                  streamDriver.name="gtls" streamDriver.authMode="x509/certvalid")
            action(type="omfile" file="{folder}/rsyslog.own")
        """)
        tls = {"ca": "ca.pem", "certificate": "client.pem", "private_key": "client.key"}
        self.keys = {
            name: {"name": name, "url": f"syslog-{name}://127.0.0.1:{port}"}
            for name, port in self.ports.items()
        }
        self.keys["tls"] |= {key: str(certificates / file) for key, file in tls.items()}

    def up(self):
        config = self._folder / "rsyslog.conf"
        return serving(self.ports["tls"], program("rsyslogd"), "-n", "-iNONE", "-f", config)

    def received(self, by):
        file = self._folder / "syslog"
        lines = file.read_text().split("\n")[:-1] if file.exists() else []
        return [line for line in map(json.loads, lines) if line["inputname"] == by]


@contextmanager
def web_server(certificates=None):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.posts.append((server.answer, self.path, dict(self.headers), body))
            self.send_response(server.answer)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *line): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.answer = [], 204
        server.url = f"http{'s' * bool(certificates)}://127.0.0.1:{server.server_port}"
        if certificates:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(certificates / "server.pem", certificates / "server.key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server
        finally:
            server.shutdown()
