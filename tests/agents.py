"""Running the real agent inside a test."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing
from itertools import count

from agent.config.schema import Config
from agent.config.store import StoreConfig
from agent.scans import join
from agent.service.agent import Agent
from agent.service.clock import Moment
from agent.store.alerts import find_alerts
from agent.store.blocks import StoredArea
from agent.store.database import reading
from agent.store.writing.store import storing
from agent.times import SECOND


def source(device, name="plc", interval="1s", **tag):
    tag = {"name": name, "table": "holding", "offset": 0, "type": "uint16"} | tag
    return {"name": name, "interval": interval, "tags": [tag]} | device.keys


def make_agent(database, limits=(), **config):
    return Agent(Config.model_validate(config | {"store": {"path": database, **dict(limits)}}))


@asynccontextmanager
async def stepped(agent):
    """Yields a function that moves the agent on by a second."""
    seconds = count()

    async def step(patience=None):
        time = next(seconds) * SECOND
        for interval in sorted(agent.intervals):
            if time % interval == 0:
                await agent.step(interval, Moment(time, time), patience)

    async with agent.running("run", 0):
        yield step


def opened(database, announce=lambda notice, number: None, **limits):
    return storing(StoreConfig(path=database, **limits), "run", 0, announce)


def rows(database, query):
    with closing(sqlite3.connect(database)) as db:
        return db.execute(query).fetchall()


def stored(database, area=None):
    with reading(database) as db:
        return join(list(StoredArea(db, area).blocks())), find_alerts(db)


async def read_until(source, done):
    """The readings up to the first that satisfies `done`, on the wall clock."""
    readings = []
    async with asyncio.timeout(15):
        while not (readings and done(readings[-1])):
            await asyncio.sleep(0.05 * bool(readings))
            readings.append(await source.read())
    return readings
