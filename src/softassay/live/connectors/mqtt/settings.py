"""The table `[[mqtt]]` of the site file."""

import re
import ssl
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from softassay.errors import InputError
from softassay.live.connectors.settings import ServerSettings
from softassay.live.site import FilePath
from softassay.recipe.values import as_sequence

_LEVEL = r"[^/+#\x00-\x1f]{0,1000}"


def is_topic(text: str) -> bool:
    return bool(text and re.fullmatch(rf"{_LEVEL}(/{_LEVEL}){{0,50}}", text))


def _topic(text: str) -> str:
    if not is_topic(text.strip()):
        raise InputError("connections.bad_topic", topic=text)
    return text.strip()


def _filter(text: str) -> str:
    if not is_topic(re.sub(r"(?<![^/])(\+(?![^/])|#$)", "any", text.strip())):
        raise InputError("connections.bad_filter", topic=text)
    return text.strip()


Topic = Annotated[str, AfterValidator(_topic)]
Filters = Annotated[tuple[Annotated[str, AfterValidator(_filter)], ...], BeforeValidator(as_sequence)]


class MqttSettings(ServerSettings):
    PORTS: ClassVar[dict[str, int]] = {"mqtts": 8883, "mqtt": 1883}

    ca: FilePath | None = None
    """Who signed the broker's certificate. By default, any that the computer trusts."""
    certificate: FilePath | None = None
    key: FilePath | None = None
    client_id: Annotated[str, Field(max_length=200)] = ""
    rows: Filters = ()
    assays: Filters = ()
    tags: dict[str, Topic] = Field(default_factory=dict)
    pattern: Topic | None = None
    on_change: bool = False
    """Tags are published only when they change, so a value stands for as long as the broker is there."""
    publish: Topic | None = None
    """What the topics that are published start with."""

    @property
    def encrypted(self) -> bool:
        return self.url.startswith("mqtts")

    def tls(self, folder: Path) -> ssl.SSLContext | None:
        if not self.encrypted:
            if self.ca or self.certificate or self.key:
                raise InputError("connections.tls_needed", name=self.title)
            return None
        files = self.ca
        try:
            context = ssl.create_default_context(cafile=self.ca and folder / self.ca)
            # Since Python 3.13 the default refuses the private CAs that brokers' manuals have users make.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            if files := self.certificate or self.key:
                # Without a password, OpenSSL would ask the terminal for that of an encrypted key.
                context.load_cert_chain(folder / files, self.key and folder / self.key, password="")
        except OSError as error:
            raise InputError(
                "connections.bad_tls_file", name=self.title, path=files, cause=error.strerror
            ) from None
        return context

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not (self.rows or self.assays or self.tags or self.pattern or self.publish):
            raise InputError("connections.mqtt_idle", name=self.title)
        return self
