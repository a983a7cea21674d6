"""Following an event log by its counter, so that each event is taken once or known as lost."""

from collections.abc import Mapping, Sequence

from agent.scans import LOST


class LogCursor:
    """The controller writes a code at `counter % length` of a ring, then adds 1 to the counter.

    The cursor outlives a connection, so events that the ring still holds are caught up on.
    """

    def __init__(self, names: Mapping[int, str]) -> None:
        self._names = names
        self.counter: int | None = None
        self._ring: list[int] = []

    def from_ring(self, counter: int, ring: Sequence[int], after: int, wrap: int) -> list[str]:
        """`counter` was read before the ring and `after` after it; both wrap to 0 at `wrap`."""
        last, last_ring = self.counter, self._ring
        self.counter, self._ring = counter, list(ring)
        if last is None:
            return [LOST]
        new = (counter - last) % wrap
        # Slots written while the ring was read, and the one that may be being written now.
        racing = min((after - counter) % wrap + 1, len(ring))
        taken = {(counter + ahead) % wrap % len(ring) for ahead in range(racing)}
        # A long jump may be a restart, and then older slots are left from the last life.
        trusted = new if new < len(ring) else min(new, counter)
        codes = []
        for back in range(1, trusted + 1):
            slot = (counter - back) % wrap % len(ring)
            if slot in taken:
                break
            taken.add(slot)
            codes.append(self._name(ring[slot]))
        # After a quick restart the counter may look right, but the other slots will not.
        restarted = len(ring) != len(last_ring) or any(
            code != last_ring[slot] for slot, code in enumerate(ring) if slot not in taken
        )
        return [LOST] * (len(codes) < new or restarted) + codes[::-1]

    def from_notification(self, counter: int, code: int) -> list[str]:
        """A subscription reports the newest event only, and again when it is set up anew."""
        last, self.counter = self.counter, counter
        if last is None:
            return [LOST]
        if counter == last:
            return []
        # Every usual counter, signed or not, wraps at a multiple of 2^16.
        if (counter - last) % 2**16 == 1:
            return [self._name(code)]
        return [LOST, self._name(code)] if counter else [LOST]

    def _name(self, code: int) -> str:
        return self._names.get(code, str(code))
