"""Narrowing a refused request down to the tags at fault, so that their neighbours are read."""

from collections.abc import Awaitable, Callable

from agent.sources.modbus.messages import RefusedError
from agent.sources.modbus.plan import Plan, Request

CUTS_PER_POLL = 10  # each costs two requests; one bad register among 125 needs 7 cuts


class Requests:
    """The plan's requests, as far as the device's refusals have cut them up."""

    def __init__(self, plan: Plan, retry_every: int) -> None:
        self._plan = plan
        self._parts = {request: [request] for request in plan.requests}
        self._refused: dict[Request, tuple[Request, str]] = {}  # of which whole, and why
        self._retry_every = retry_every
        self._polls = 0
        self.is_settled = False  # every refusal is narrowed down as far as it can be

    async def send(self, fetch: Callable[[Request], Awaitable[None]]) -> dict[int, str]:
        """Fetch all that is not known to be refused. Returns why each unread column is so."""
        self._polls += 1
        if self._polls % self._retry_every == 0:
            await self._retry(fetch)
        unread: dict[int, str] = {}
        cuts, self.is_settled = 0, True
        for whole, parts in self._parts.items():
            done = 0
            while done < len(parts):
                part = parts[done]
                try:
                    if self._refused and part in self._refused:
                        unread |= dict.fromkeys(part.columns, self._refused[part][1])
                    else:
                        await fetch(part)
                except RefusedError as error:
                    halves = self._plan.halves(part) if error.is_about_the_span else []
                    if halves and cuts < CUTS_PER_POLL:
                        parts[done : done + 1] = halves
                        cuts += 1
                        continue
                    if halves:
                        self.is_settled = False
                    elif error.is_lasting:
                        self._refused[part] = whole, str(error)
                    unread |= dict.fromkeys(part.columns, str(error))
                done += 1
        return unread

    async def _retry(self, fetch: Callable[[Request], Awaitable[None]]) -> None:
        """Each in its turn, until one is refused again. One that works mends its whole request."""
        while self._refused:
            part = next(iter(self._refused))
            whole, _ = self._refused[part] = self._refused.pop(part)  # to the end of the queue
            try:
                await fetch(part)
            except RefusedError:
                return
            for each in self._parts[whole]:
                self._refused.pop(each, None)
            self._parts[whole] = [whole]
