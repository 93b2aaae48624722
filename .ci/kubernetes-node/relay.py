"""Relays a port of the machine's loopback to the API server in the node's network namespace.

relay.py listen COMMAND...   opens the port, and becomes COMMAND, with API_PORT and RELAY_FD set
relay.py serve               in the namespace, passes its connections to the same port there
"""

import asyncio
import contextlib
import os
import socket
import sys


def listen(command):
    listener = socket.create_server(("127.0.0.1", 0))
    listener.set_inheritable(True)
    os.environ.update(API_PORT=str(listener.getsockname()[1]), RELAY_FD=str(listener.fileno()))
    os.execvp(command[0], command)


async def copy(reader, writer):
    writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(1 << 18):
            writer.write(data)
            await writer.drain()


async def relay(from_client, to_client):
    with contextlib.closing(to_client), contextlib.suppress(OSError):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", os.environ["API_PORT"])
        await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))


async def serve():
    listener = socket.socket(fileno=int(os.environ["RELAY_FD"]))
    server = await asyncio.start_server(relay, sock=listener)
    await server.serve_forever()


if sys.argv[1] == "listen":
    listen(sys.argv[2:])
else:
    asyncio.run(serve())
