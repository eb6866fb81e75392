"""Real servers on loopback for the connectors to meet, and a site to run beside them."""

import getpass
import ipaddress
import shutil
import socket
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np
import tomli_w
from asyncua import ua
from asyncua.crypto import cert_gen
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.sync import Server
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from mill import eventually
from paho.mqtt.client import CallbackAPIVersion, Client

from softassay.live.connectors.opcua.security import make_certificate
from softassay.live.plant_server import PlantServer
from softassay.live.service import running
from softassay.results import Status

USER, PASSWORD = "operator", "pässword-5821"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def minutes(count):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=count)


class Site:
    """A running service, and all the estimates that it has issued."""

    def __init__(self, engine):
        self.engine, self.issued = engine, []

    def faults(self):
        return [each.fault for each in list(self.engine.connections.values()) if each.fault]

    def connected(self):
        eventually(lambda: not self.faults())

    def fault(self, code):
        return eventually(lambda: [each for each in self.faults() if each.code == f"connections.{code}"])[0]

    def troubles(self):
        return " ".join(str(each) for own in list(self.engine.troubles.values()) for each in own)

    @property
    def now(self):
        return self.engine.current()[0]

    def becomes(self, status):
        eventually(lambda: (self.now.status == Status.BAD) == (status == "bad"))

    def estimates(self, target):
        """By the time of the row. The notices that readings have stopped repeat the last row's time."""
        first = {}
        for each in list(self.issued):
            if each.time is not None:
                first.setdefault(each.time, each.values[target])
        return np.array([*first.values()])

    def results(self, tag="lime"):
        with self.engine.lock:
            return [each for each in self.engine.book.latest(tag, 10_000)[::-1] if not each.withdrawn]

    def values(self, tag="lime"):
        return [each.value for each in self.results(tag)]


@contextmanager
def site_in(folder, sensors, /, **tables):
    entries = [each if isinstance(each, dict) else {"file": each} for each in sensors]
    entries = [each | {"file": each["file"].as_posix()} for each in entries]
    path = folder / "site.toml"
    path.write_text(tomli_w.dumps({"sensors": entries, "timezone": "UTC", **tables}), encoding="utf-8")
    with running(path) as engine:
        site = Site(engine)
        with engine.listening(site.issued.extend):
            yield site


class Controller(PlantServer):
    """An OPC UA server that takes secure and open sessions, and can be stopped and started."""

    def __init__(self, folder):
        self.certificate, key = folder / "server.der", folder / "server.pem"
        make_certificate(self.certificate, key, "urn:freeopcua:python:server")
        server = Server()
        self.aio, self.run = server.aio_obj, server.tloop.post
        server.set_endpoint(f"opc.tcp://127.0.0.1:{free_port()}")
        self.aio.iserver.set_user_manager(self)
        self.run(self.aio.load_certificate(self.certificate))
        self.run(self.aio.load_private_key(key))
        super().__init__(server)
        self.start()

    def get_user(self, iserver, username=None, password=None, certificate=None):
        return User(UserRole.User) if (username, password) in ((None, None), (USER, PASSWORD)) else None

    def start(self):
        self.run(self.aio.start())

    def stop(self):
        self.run(self.aio.stop())

    def close(self):
        self._server.stop()

    def data(self, name):
        return self.aio.read_attribute_value(ua.NodeId.from_string(self.node(name)))

    def value(self, name):
        return self.data(name).Value.Value

    def put(self, node, data):
        node = ua.NodeId.from_string(self.node(node)) if isinstance(node, str) else ua.NodeId(node)
        self.run(self.aio.write_attribute_value(node, data))


class Broker:
    """Mosquitto, with an open port, and one for TLS that wants a login and a client certificate."""

    def __init__(self, folder):
        self.folder, self.port, self.tls_port = folder, free_port(), free_port()
        self.url, self.tls_url = f"mqtt://127.0.0.1:{self.port}", f"mqtts://127.0.0.1:{self.tls_port}"
        self.certificate, self.key, logins = folder / "broker.pem", folder / "broker.key", folder / "logins"
        key, names = cert_gen.generate_private_key(), [x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        uses = [x509.ExtendedKeyUsageOID.SERVER_AUTH, x509.ExtendedKeyUsageOID.CLIENT_AUTH]
        made = cert_gen.generate_self_signed_app_certificate(key, "broker", {}, names, uses)
        self.certificate.write_bytes(made.public_bytes(Encoding.PEM))
        self.key.write_bytes(cert_gen.dump_private_key_as_pem(key))
        subprocess.run(["mosquitto_passwd", "-c", "-b", logins, USER, PASSWORD], check=True)
        # Started by root, it would become a user who cannot read the test's folder.
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nper_listener_settings true\n"
            f"persistence true\npersistence_location {folder}/\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
            f"listener {self.tls_port} 127.0.0.1\npassword_file {logins}\nrequire_certificate true\n"
            f"cafile {self.certificate}\ncertfile {self.certificate}\nkeyfile {self.key}\n"
        )
        self.start()

    def start(self):
        command = [shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", self.folder / "mosquitto.conf"]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        eventually(self._listens)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def _listens(self):
        assert self._process.poll() is None, "Mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.tls_port)) == 0

    @contextmanager
    def client(self, topic="nothing"):
        """Its `heard` are the messages on the topic, and its `send` returns once the broker has one."""
        client, answers = Client(CallbackAPIVersion.VERSION2), []
        client.heard = []
        client.on_message = lambda _, __, message: client.heard.append(message)
        client.on_subscribe = lambda *answer: answers.append(answer)
        client.send = lambda *message, **more: client.publish(*message, qos=1, **more).wait_for_publish(60)
        client.connect("127.0.0.1", self.port)
        client.subscribe(topic)
        client.loop_start()
        try:
            eventually(lambda: answers)
            yield client
        finally:
            client.disconnect()
            client.loop_stop()
