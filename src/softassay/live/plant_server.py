"""An OPC UA server on loopback, to stand for the control system of a simulated plant."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from asyncua import ua
from asyncua.sync import Server


class PlantServer:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._space = server.register_namespace("urn:softassay:simulated")
        self._plant = server.nodes.objects.add_folder(self._space, "Simulated plant")

    @property
    def url(self) -> str:
        return f"opc.tcp://127.0.0.1:{self._server.aio_obj.bserver.port}"

    def node(self, name: str) -> str:
        return f"ns={self._space};s={name}"

    def add(self, name: str, kind: str = "Double", writable: bool = False) -> str:
        """`kind` is the name of an OPC UA data type. Returns the node's id."""
        variant, title = ua.VariantType[kind], ua.QualifiedName(name, self._space)
        node = self._plant.add_variable(
            ua.NodeId(name, self._space), title, ua.get_default_value(variant), variant
        )
        node.set_writable(writable)
        return self.node(name)

    def show(self, values: Mapping[str, Any], time: datetime) -> None:
        """All at once, as a controller's scan does. None is a failed instrument."""

        async def write() -> None:
            for name, value in values.items():
                status = ua.StatusCodes.BadSensorFailure if value is None else ua.StatusCodes.Good
                data = ua.DataValue(ua.Variant(value), ua.StatusCode(status), time)
                await self._server.aio_obj.write_attribute_value(ua.NodeId(name, self._space), data)

        self._server.tloop.post(write())


@contextmanager
def plant_server() -> Iterator[PlantServer]:
    """On a free port."""
    server = Server()
    server.set_server_name("softassay simulated plant")
    server.set_endpoint("opc.tcp://127.0.0.1:0")
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    with server:
        yield PlantServer(server)
