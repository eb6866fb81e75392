"""An open OPC UA session, with requests cut to the sizes that its server allows."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from asyncua import Client, ua

_MOST_AT_ONCE = 500
_LIMITS = (
    ua.ObjectIds.Server_ServerCapabilities_OperationLimits_MaxNodesPerRead,
    ua.ObjectIds.Server_ServerCapabilities_OperationLimits_MaxNodesPerWrite,
    ua.ObjectIds.Server_ServerCapabilities_OperationLimits_MaxMonitoredItemsPerCall,
)


class Session:
    def __init__(self, client: Client) -> None:
        self.client, self._at_once = client, _MOST_AT_ONCE
        self._namespaces: list[str] = []

    async def learn(self) -> None:
        """The server's limits and namespaces. A server may add to the latter while it runs."""
        ids = [ua.NodeId(each) for each in (ua.ObjectIds.Server_NamespaceArray, *_LIMITS)]
        namespaces, *limits = (each.Value.Value for each in await self.read(ids))
        self._namespaces, self._at_once = namespaces or [], min([_MOST_AT_ONCE, *filter(None, limits)])

    def node(self, text: str) -> ua.NodeId:
        """The null id, which every server refuses, if this one cannot have such a node."""
        space, identifier = text.split(";", 1)
        kind, name = space.split("=", 1)
        try:
            index = self._namespaces.index(name) if kind == "nsu" else int(name)
            node = ua.NodeId.from_string(f"ns={index};{identifier}")
        except (ValueError, ua.UaError):
            return ua.NodeId()
        too_large = index >= 2**16 or (isinstance(node.Identifier, int) and node.Identifier >= 2**32)
        return ua.NodeId() if too_large else node

    async def read(
        self, nodes: Sequence[ua.NodeId], attribute: ua.AttributeIds = ua.AttributeIds.Value
    ) -> list[ua.DataValue]:
        wanted = [ua.ReadValueId(NodeId=node, AttributeId=attribute) for node in nodes]
        return await self._in_parts(
            wanted, lambda part: self.client.uaclient.read(ua.ReadParameters(NodesToRead=part))
        )

    async def write(self, values: Sequence[tuple[ua.NodeId, ua.Variant]]) -> list[ua.StatusCode]:
        # Many controllers refuse a value that comes with a time stamp or a status.
        bare = [
            ua.WriteValue(node, ua.AttributeIds.Value, Value=ua.DataValue(value, StatusCode=None))
            for node, value in values
        ]
        return await self._in_parts(
            bare, lambda part: self.client.uaclient.write(ua.WriteParameters(NodesToWrite=part))
        )

    async def monitor(
        self, subscription: int, items: Sequence[ua.MonitoredItemCreateRequest]
    ) -> list[ua.StatusCode]:
        def create(part: list[Any]) -> Awaitable[list[Any]]:
            request = ua.CreateMonitoredItemsParameters(subscription, ua.TimestampsToReturn.Both, part)
            return self.client.uaclient.create_monitored_items(request)

        return [result.StatusCode for result in await self._in_parts(items, create)]

    async def _in_parts(
        self, items: Sequence[Any], ask: Callable[[list[Any]], Awaitable[list[Any]]]
    ) -> list[Any]:
        answers = []
        for first in range(0, len(items), self._at_once):
            answers += await ask([*items[first : first + self._at_once]])
        return answers
