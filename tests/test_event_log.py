import random

import pytest

from agent.scans import LOST
from agent.sources.event_log import LogCursor


@pytest.mark.parametrize("seed", range(40))
def test_every_event_comes_once_and_in_order_or_is_marked_as_lost(seed):
    rng = random.Random(seed)
    length, wrap = rng.randint(2, 12), 256
    ring, counter, written, taken = [0] * length, rng.randrange(wrap), 0, []

    def write(count):
        nonlocal counter, written
        for _ in range(count):
            written += 1
            ring[counter % length] = written
            counter = (counter + 1) % wrap

    cursor = LogCursor({})
    cursor.from_ring(counter, ring, counter, wrap)
    for _ in range(300):
        write(rng.choice([0, 1, 1, 2, 3, 15]))
        before = counter
        write(rng.choice([0, 0, 0, 1, 2]))
        taken += cursor.from_ring(before, ring, counter, wrap)

    last, gap = 0, False
    for event in taken:
        if event != LOST:
            assert int(event) > last + 1 if gap else int(event) == last + 1
            last = int(event)
        gap = event == LOST
    assert last > written / 2


def test_a_restart_does_not_bring_back_events_from_before_it():
    cursor = LogCursor({})
    cursor.from_ring(500, [9] * 8, 500, 2**16)
    assert cursor.from_ring(2, [1, 2, 9, 9, 9, 9, 9, 9], 2, 2**16) == [LOST, "1", "2"]


def test_a_restart_shows_even_when_the_new_counter_has_overtaken_the_old():
    cursor = LogCursor({})
    cursor.from_ring(2, [9, 9, 0, 0, 0, 0], 2, 2**16)
    assert cursor.from_ring(3, [1, 2, 3, 0, 0, 0], 3, 2**16) == [LOST, "3"]


def test_notifications_count_repeats_and_show_what_was_skipped():
    cursor = LogCursor({})
    notifications = [(65534, 1), (65535, 2), (0, 2), (0, 2), (3, 4), (0, 0)]
    events = [cursor.from_notification(*each) for each in notifications]
    assert events == [[LOST], ["2"], ["2"], [], [LOST, "4"], [LOST]]
