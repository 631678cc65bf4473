"""Letting a sandbox that has no network reach some ports of this machine's loopback.

Invariant: a connection to a listed port inside leads to the same port on loopback outside, and to nothing
else. The sandbox's first process opens the listening sockets there, hands them out and becomes the command,
so no helper is left inside.
"""

import asyncio
import contextlib
import os
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

_HOSTS = ("127.0.0.1", "::1")
_FIRST_UNPRIVILEGED = 1024
_CHUNK = 1 << 16
# A socket's path is limited to about 100 bytes, so its folder is named by a descriptor.
_LAUNCHER = """\
import os, signal, socket, sys
listeners = []
for port in map(int, sys.argv[2].split(",")):
    try:
        listeners.append(socket.create_server(("127.0.0.1", port)))
    except PermissionError:
        sys.exit(f"Only root can open port {port} to hold-outs. Move its service to one from 1024 on.")
    try:
        listeners.append(socket.create_server(("::1", port), family=socket.AF_INET6))
    except OSError:
        pass
folder, name = os.path.split(sys.argv[1])
with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as door:
    door.connect(f"/proc/self/fd/{os.open(folder, os.O_PATH)}/{name}")
    socket.send_fds(door, [b"ports"], [listener.fileno() for listener in listeners])
for number in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(number, signal.SIG_DFL)
try:
    os.execvp(sys.argv[3], sys.argv[3:])
except OSError as error:
    sys.exit(f"{sys.argv[3]}: {error.strerror}")
"""


@contextlib.contextmanager
def forwarding(ports: Sequence[int], scratch: Path, unanswered: set[int]) -> Iterator[list[str]]:
    """Forwards until the block ends. Gives bubblewrap's last options, after which the command comes.

    `unanswered` gains each port that the sandbox called, and on which nothing listens here.
    """
    name, python = os.urandom(8).hex(), os.path.realpath(sys.executable)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as door:
        folder = os.open(scratch, os.O_RDONLY)
        try:
            door.bind(f"/proc/self/fd/{folder}/{name}")
        finally:
            os.close(folder)
        relay = _Relay(door, ports, unanswered)
        thread = threading.Thread(target=relay.run, daemon=True)
        thread.start()
        options = ["--cap-add", "CAP_NET_BIND_SERVICE"] if min(ports) < _FIRST_UNPRIVILEGED else []
        listed = ",".join(map(str, set(ports)))
        try:
            yield [*options, "--", python, "-I", "-S", "-c", _LAUNCHER, str(scratch / name), listed]
        finally:
            relay.stop()
            thread.join()


class _Relay:
    def __init__(self, door: socket.socket, ports: Sequence[int], unanswered: set[int]) -> None:
        self._door, self._ports, self._unanswered = door, ports, unanswered
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._serve())

    def run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(asyncio.wait([self._task]))

    def stop(self) -> None:
        with contextlib.suppress(RuntimeError):  # It has ended by itself.
            self._loop.call_soon_threadsafe(self._task.cancel)

    async def _serve(self) -> None:
        # Only the first message is read, and the launcher sends it before any tested code runs.
        arrived = asyncio.Event()
        self._loop.add_reader(self._door, arrived.set)
        await arrived.wait()
        self._loop.remove_reader(self._door)
        descriptors = socket.recv_fds(self._door, 16, len(_HOSTS) * len(self._ports))[1]
        with contextlib.ExitStack() as cleanup:
            listeners = [cleanup.enter_context(socket.socket(fileno=each)) for each in descriptors]
            async with asyncio.TaskGroup() as group:
                for listener in listeners:
                    group.create_task(self._accept(listener, group))

    async def _accept(self, listener: socket.socket, group: asyncio.TaskGroup) -> None:
        listener.setblocking(False)
        while True:
            try:
                inner, _ = await self._loop.sock_accept(listener)
            except OSError:
                await asyncio.sleep(0.1)  # Out of descriptors, until some connection ends.
            else:
                group.create_task(self._join(inner, listener.getsockname()[1]))

    async def _join(self, inner: socket.socket, port: int) -> None:
        with inner:
            for host, family in zip(_HOSTS, (socket.AF_INET, socket.AF_INET6), strict=True):
                with contextlib.suppress(OSError), socket.socket(family) as outer:
                    outer.setblocking(False)
                    await self._loop.sock_connect(outer, (host, port))
                    await asyncio.gather(self._pump(inner, outer), self._pump(outer, inner))
                    return
            self._unanswered.add(port)

    async def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := await self._loop.sock_recv(source, _CHUNK):
                await self._loop.sock_sendall(sink, chunk)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)
