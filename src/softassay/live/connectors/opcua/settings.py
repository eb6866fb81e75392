"""The table `[[opcua]]` of the site file."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from typing import Annotated, ClassVar, Literal, Self
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field

from softassay.errors import InputError
from softassay.live.connectors.settings import ServerSettings, one_of
from softassay.live.site import FilePath, Period
from softassay.recipe.sources import Settings
from softassay.recipe.values import as_sequence

_TYPED_NODE = re.compile(r"(?:(nsu?)\s*[=＝]\s*([^;；]+?)\s*[;；]\s*)?([isgb])\s*[=＝](.+)", re.IGNORECASE)
_NODE = re.compile(r"(ns=[0-9]{1,5}|nsu=[^;]+);(i=[0-9]{1,10}|s=.+|g=[0-9a-fA-F-]{36}|b=[\w+/=]+)")


def node_id(typed: str) -> str:
    """In its one standard spelling. A string identifier is left as it is."""
    text = typed
    if found := _TYPED_NODE.fullmatch(typed.strip()):
        space, name, kind, identifier = (part or "" for part in found.groups())
        identifier = identifier if kind in "sS" else normalize("NFKC", identifier).strip()
        text = f"{space.lower() or 'ns'}={normalize('NFKC', name) or 0};{kind.lower()}={identifier}"
    if not _NODE.fullmatch(text):
        raise InputError("connections.bad_node", node=typed)
    return text


NodeId = Annotated[str, AfterValidator(node_id)]


class Output(Settings):
    """The nodes for one target of one sensor."""

    sensor: str = ""
    target: str = ""
    """Either may be left out if there is only one."""
    estimate: NodeId | None = None
    low: NodeId | None = None
    high: NodeId | None = None
    grade: NodeId | None = None
    time: NodeId | None = None
    status: NodeId
    """Without it, nothing would tell the last estimate from a present one."""
    heartbeat: NodeId | None = None

    @property
    def nodes(self) -> dict[str, str]:
        return self.model_dump(exclude={"sensor", "target"}, exclude_none=True)


class OpcUaSettings(ServerSettings):
    PORTS: ClassVar[dict[str, int]] = {"opc.tcp": 4840}

    security: Literal["encrypt", "sign", "none"] = "encrypt"
    certificates: FilePath = "certificates"
    times: Literal["received", "source"] = "received"
    interval: Period = timedelta(seconds=0.25)
    """Between the server's reports of what has changed."""
    alive: NodeId | None = None
    """A counter or clock in the controller, which shows that a gateway is not serving old values."""
    tags: dict[str, NodeId] = Field(default_factory=dict)
    pattern: NodeId | None = None
    write: Annotated[tuple[Output, ...], BeforeValidator(as_sequence)] = ()

    @property
    def encrypted(self) -> bool:
        return self.security == "encrypt"

    def for_sensors(self, targets: Mapping[str, Collection[str]], inputs: Iterable[str]) -> Self:
        """With each output's sensor and target spelt as the service has them."""
        if not (self.tags or self.pattern or self.write):
            raise InputError("connections.opcua_idle", name=self.title)
        read = {*self.places(inputs).values(), self.alive}
        for node, count in Counter(node for each in self.write for node in each.nodes.values()).items():
            if count > 1 or node in read:
                raise InputError("connections.node_reused", name=self.title, node=node)
        outputs = []
        for output in self.write:
            sensor = one_of(targets, output.sensor, "sensor", self.title)
            # A sensor that could not be loaded has no targets, and its status is still to be written.
            wanted = targets[sensor] and (output.target or output.nodes.keys() & {"estimate", "low", "high"})
            target = one_of(targets[sensor], output.target, "target", self.title) if wanted else output.target
            outputs.append(output.model_copy(update={"sensor": sensor, "target": target}))
        return self.model_copy(update={"write": tuple(outputs)})
