"""Who may use a server: anyone at this computer or, if there is a token, whoever has it."""

import hmac
import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from softassay.errors import InputError

TOKEN_VARIABLE = "SOFTASSAY_TOKEN"
_SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.token is None:
            if not _is_loopback(self.host):
                raise InputError("web.token_needed", host=self.host, variable=TOKEN_VARIABLE)
        elif len(self.token) < _SHORTEST_TOKEN or not (self.token.isascii() and self.token.isprintable()):
            raise InputError("web.weak_token", variable=TOKEN_VARIABLE, shortest=_SHORTEST_TOKEN)

    @classmethod
    def from_environment(cls, host: str = "127.0.0.1") -> "Access":
        return cls(host.strip().strip("[]"), os.environ.get(TOKEN_VARIABLE, "").strip() or None)

    def is_token(self, given: str) -> bool:
        return self.token is not None and _same(given.strip(), self.token)

    @cached_property
    def cookie(self) -> tuple[str, str]:
        """The name and value that a browser holds in place of the token. A new token ends every session.

        Ports share their cookies, so servers with different tokens need different names.
        """
        digest = hmac.digest((self.token or "").encode(), b"softassay session", "sha512").hex()
        return f"softassay-{digest[:8]}", digest[64:]

    def admits(self, authorization: str, cookies: dict[str, str]) -> bool:
        if self.token is None:
            return True
        scheme, _, given = authorization.partition(" ")
        name, session = self.cookie
        return self.is_token(given) if scheme.lower() == "bearer" else _same(cookies.get(name, ""), session)

    def answers_to(self, host_header: str) -> bool:
        """Another site can point its own name at this computer, but it cannot bring the token."""
        return self.token is not None or _names_loopback(host_header)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


@lru_cache(maxsize=16)
def _names_loopback(host_header: str) -> bool:
    with suppress(ValueError):
        return "@" not in host_header and _is_loopback(urlsplit(f"//{host_header}").hostname or "")
    return False


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"
