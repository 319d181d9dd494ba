"""A name server on loopback that gives 127.0.0.1 for every name, unless it is silent."""

import asyncio
import struct
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

HEADER = 12
TYPE_A = b"\x00\x01"
# A pointer to the question's name, type A, class IN, a minute to live, and the address.
LOOPBACK_RECORD = struct.pack("!HHHIH4B", 0xC000 + HEADER, 1, 1, 60, 4, 127, 0, 0, 1)


class Nameserver(asyncio.DatagramProtocol):
    def __init__(self) -> None:
        self.silent = False
        self.questions: list[str] = []

    def connection_made(self, transport: asyncio.DatagramTransport) -> None:
        self._transport = transport
        self.address = "{}:{}".format(*transport.get_extra_info("sockname"))

    def datagram_received(self, data: bytes, addr: tuple[str, int]) -> None:
        labels, end = [], HEADER
        while length := data[end]:
            labels.append(data[end + 1 : end + 1 + length].decode())
            end += 1 + length
        self.questions.append(".".join(labels).lower())
        if not self.silent:
            answer = LOOPBACK_RECORD if data[end + 1 : end + 3] == TYPE_A else b""
            header = data[:2] + struct.pack("!5H", 0x8180, 1, bool(answer), 0, 0)
            self._transport.sendto(header + data[HEADER : end + 5] + answer, addr)


@asynccontextmanager
async def nameserver() -> AsyncIterator[Nameserver]:
    loop = asyncio.get_running_loop()
    transport, server = await loop.create_datagram_endpoint(Nameserver, ("127.0.0.1", 0))
    try:
        yield server
    finally:
        transport.close()
