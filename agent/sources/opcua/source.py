from math import ceil

import numpy as np
from asyncua import ua

from agent.config.opcua import OpcuaConfig, OpcuaTag
from agent.sources.opcua import values
from agent.sources.opcua.events import EventsLog
from agent.sources.opcua.failures import link_errors
from agent.sources.opcua.logs import RingLog, SubscribedLog
from agent.sources.opcua.nodes import Nodes
from agent.sources.opcua.session import Session
from agent.sources.opcua.subscription import Subscription, Watch
from agent.sources.opcua.watches import QUEUE_SIZE, ValueWatch, invalid_values, states_passed
from agent.sources.scaling import Scaling
from agent.sources.source import RETRY_BAD_TAGS, LinkError, Reading


class OpcuaSource:
    def __init__(self, config: OpcuaConfig) -> None:
        self._config = config
        self._session = Session(config)
        self._nodes = Nodes(self._session)
        self._plain = [(c, tag) for c, tag in enumerate(config.tags) if not tag.is_log]
        self._logs = {c: _log(tag) for c, tag in enumerate(config.tags) if tag.is_log}
        nodes = list(dict.fromkeys(tag.node for _, tag in self._plain))
        subscribed = nodes if config.mode == "subscribe" else []
        self._values = {node: ValueWatch(node) for node in subscribed}
        self._polled = [node for node in nodes if node not in self._values]
        self._watches: list[Watch] = [*self._values.values()]
        for log in self._logs.values():
            if isinstance(log, RingLog):
                self._polled.append(log.counter)
            else:
                self._watches.append(log.watch)
        self._subscription: Subscription | None = None
        self._scaling = Scaling(config.tags, invalid_values)
        self._discrete = np.array([tag.is_discrete for tag in config.tags])
        self._retry_every = ceil(RETRY_BAD_TAGS / config.interval)
        self._polls_with_problems = 0
        self._sessions = 0  # at the last reading

    async def read(self) -> Reading:
        try:
            with link_errors(self._config):
                if not self._session.is_open:
                    await self._connect()
                elif self._polls_with_problems >= self._retry_every:
                    await self._look_again()
                return await self._read()
        except LinkError:
            await self._session.drop()
            raise

    async def close(self) -> None:
        await self._session.close()

    async def _connect(self) -> None:
        await self._session.open()
        for log in self._logs.values():
            if isinstance(log, RingLog):
                log.cursor.is_in_doubt = True
        await self._nodes.survey()
        if self._watches:
            await self._learn_types()
            self._subscription = Subscription(
                self._config, self._session, self._nodes, self._watches
            )
            await self._subscription.start()

    async def _look_again(self) -> None:
        """After a restart, a server may be up long before its nodes and namespaces are."""
        self._polls_with_problems = 0
        await self._nodes.survey()
        if self._subscription:
            await self._subscription.add_missing()

    async def _learn_types(self) -> None:
        """Only the newest value of an analog tag is wanted, so the server need queue no other."""
        states = {tag.node for _, tag in self._plain if tag.is_discrete}
        results = await self._nodes.read(list(self._values))
        for (node, watch), result in zip(self._values.items(), results, strict=True):
            kind = result.Value.VariantType if result.Value else ua.VariantType.Null
            may_be_bits = kind in (ua.VariantType.Boolean, ua.VariantType.Null)
            watch.queue_size = QUEUE_SIZE if may_be_bits or node in states else 1

    async def _read(self) -> Reading:
        polled = self._polled
        if self._subscription:
            await self._subscription.require_alive()
            polled = [*polled, *self._subscription.too_slow & self._values.keys()]
        results = dict(zip(polled, await self._nodes.poll(polled), strict=True))
        raw = np.full(len(self._config.tags), np.nan)
        problems = {}
        for column, log in self._logs.items():
            try:
                if isinstance(log, RingLog):
                    await log.fetch(self._nodes, results[log.counter])
                else:
                    log.check()
                raw[column] = 0
            except values.UnusableError as error:
                problems[self._config.tags[column].name] = str(error)

        # Nothing is taken until nothing can fail, or a broken read would drop events unseen.
        events = {self._config.tags[column].name: log.take() for column, log in self._logs.items()}
        changes = {node: watch.take() for node, watch in self._values.items()}
        changes = {node: each for node, each in changes.items() if node not in results}
        results |= {node: self._values[node].latest for node in changes}
        for column, tag in self._plain:
            if type(result := results[tag.node]) is float and not tag.index:
                raw[column] = result
                continue
            try:
                raw[column] = value = values.number(result, tag.index)
            except values.UnusableError as error:
                problems[tag.name] = str(error)
                continue
            if isinstance(value, bool):
                self._discrete[column] = True
            is_queued = tag.node in changes and self._discrete[column]
            if is_queued and (passed := states_passed(tag, changes[tag.node])):
                events[tag.name] = passed
        self._polls_with_problems += bool(problems)
        interrupted, self._sessions = (
            0 < self._sessions < self._session.created,
            self._session.created,
        )
        scaled = self._scaling.apply(raw, problems)
        return Reading(scaled, self._discrete, events, problems, interrupted)


def _log(tag: OpcuaTag) -> RingLog | SubscribedLog | EventsLog:
    if tag.events is not None:
        return EventsLog(tag)
    return RingLog(tag) if tag.counter else SubscribedLog(tag)
