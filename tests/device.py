"""A Modbus TCP device written from the specification, sharing nothing with pymodbus."""

import asyncio
import struct


class Device:
    def __init__(self):
        self.tables = {1: {}, 2: {}, 3: {}, 4: {}}  # by function code
        self.requests = []
        self.connections = 0
        self.before_reply = None  # awaited with (function, offset, count)
        self.shorten = False
        self.port = 0
        self._writers = []

    @property
    def holding(self):
        return self.tables[3]

    @property
    def url(self):
        return f"modbus-tcp://127.0.0.1:{self.port}"

    async def start(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", self.port)
        self.port = self._server.sockets[0].getsockname()[1]

    async def stop(self):
        self._server.close()
        await self.hang_up()

    async def hang_up(self):
        for writer in self._writers:
            writer.close()
        await asyncio.sleep(0.02)

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *error):
        await self.stop()

    async def _serve(self, reader, writer):
        self.connections += 1
        self._writers.append(writer)
        try:
            while True:
                transaction, _, _, unit, *request = struct.unpack(
                    ">HHHBBHH", await reader.readexactly(12)
                )
                self.requests.append(tuple(request))
                if self.before_reply:
                    await self.before_reply(*request)
                reply = self._answer(*request)
                writer.write(struct.pack(">HHHB", transaction, 0, len(reply) + 1, unit) + reply)
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            writer.close()

    def _answer(self, function, offset, count):
        try:
            values = [self.tables[function][offset + i] for i in range(count - self.shorten)]
        except KeyError:
            return bytes([function | 0x80, 2])
        if function <= 2:
            number = sum(bit << place for place, bit in enumerate(values))
            data = number.to_bytes((count + 7) // 8, "little")
        else:
            data = struct.pack(f">{len(values)}H", *values)
        return bytes([function, len(data)]) + data
