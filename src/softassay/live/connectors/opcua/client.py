"""Keeping a session with one OPC UA server. After any fault it starts again from nothing."""

import asyncio
import time
from contextlib import suppress
from threading import Event

from asyncua import ua

from softassay.errors import InputError
from softassay.live.connectors.link import Link
from softassay.live.connectors.opcua.reading import Subscription
from softassay.live.connectors.opcua.security import Credentials
from softassay.live.connectors.opcua.session import Session
from softassay.live.connectors.opcua.settings import OpcUaSettings
from softassay.live.connectors.opcua.writing import Writer

_LOGIN_FAULTS = ("BadUserAccessDenied", "BadIdentityToken", "BadUserSignature")
_CERTIFICATE_FAULTS = ("BadSecurityChecksFailed", "BadCertificate")
_PARTING_SECONDS = 3
_CHECK_SECONDS = 0.4


class OpcUaClient:
    def __init__(self, settings: OpcUaSettings, credentials: Credentials, link: Link) -> None:
        self._settings, self._credentials, self._link = settings, credentials, link

    def run(self, stopping: Event) -> None:
        asyncio.run(self._until(stopping))

    async def _until(self, stopping: Event) -> None:
        keeping = asyncio.create_task(self._keep_connected(stopping))
        while not stopping.is_set():
            await asyncio.sleep(0.1)
        keeping.cancel()
        await asyncio.wait([keeping])

    async def _keep_connected(self, stopping: Event) -> None:
        while not stopping.is_set():
            try:
                await self._attend(Session(await self._credentials.client()))
            except Exception as error:
                self._link.down(self._explained(error))
            if not stopping.is_set():
                await asyncio.sleep(self._link.pause())

    async def _attend(self, session: Session) -> None:
        settings, running = self._settings, asyncio.Event()
        writer = Writer(settings.write, session, self._link)
        try:
            await session.client.connect()
            await session.learn()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._check(session, running))
                await running.wait()
                self._link.up()
                if settings.tags or settings.pattern:
                    tasks.create_task(Subscription(settings, session, self._link).run())
                if settings.write:
                    tasks.create_task(writer.run())
        except Exception as error:
            # Said at once, for parting from a dead server takes a while.
            self._link.down(self._explained(error))
        finally:
            for part in (writer.sign_off, session.client.disconnect):
                with suppress(Exception):
                    async with asyncio.timeout(_PARTING_SECONDS):
                        await part()
            session.client.disconnect_socket()

    async def _check(self, session: Session, running: asyncio.Event) -> None:
        """Sets `running` once the server and its controller show life. Raises when they do not."""
        alive = self._settings.alive
        nodes = [ua.NodeId(ua.ObjectIds.Server_ServerStatus_State), *([session.node(alive)] if alive else [])]
        last, changed_at = None, time.monotonic()
        while True:
            state, *counter = await session.read(nodes)
            if state.Value.Value:
                raise InputError("connections.not_running", state=ua.ServerState(state.Value.Value).name)
            if counter and counter[0].StatusCode.is_bad():
                status = counter[0].StatusCode.name
                raise InputError("connections.unreadable_node", tag="alive", node=alive, status=status)
            if not counter or last not in (None, counter[0].Value):
                changed_at = time.monotonic()
                running.set()
            elif time.monotonic() - changed_at > self._settings.timeout.total_seconds():
                raise InputError("connections.not_alive", node=alive)
            last = counter[0].Value if counter else None
            self._link.show_troubles()
            await asyncio.sleep(_CHECK_SECONDS)

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, ExceptionGroup):
            return self._explained(error.exceptions[0])
        if isinstance(error, ua.UaStatusCodeError):
            status = ua.StatusCode(error.code).name
            if status.startswith(_LOGIN_FAULTS):
                return InputError("connections.login_refused", status=status)
            if status.startswith(_CERTIFICATE_FAULTS):
                return InputError(
                    "connections.not_trusted", status=status, file=str(self._credentials.certificate)
                )
            return InputError("connections.refused", status=status)
        return ConnectionError(str(error)) if isinstance(error, ua.UaError) else error
