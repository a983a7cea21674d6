import copy
import random
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from agent.detection.events.detector import EventDetector
from agent.detection.events.stream import UNKNOWN, Burst, EventStream
from agent.detection.model import EventLimits, EventModel, Layout
from agent.errors import listing
from agent.scans import LOST, Block
from models.events.calibration import calibrate
from models.events.examples import examples, forget_some
from models.events.network import EventNetwork, focal_loss
from models.export import quantise, to_onnx
from models.progress import Progress
from models.split import Split, TooLittleData, Trained

LEAST_EVENTS = 100
MOST_KINDS = 2_000
BATCH = 128
EPOCHS = 16
FEWEST_STEPS, MOST_STEPS = 400, 3_000
CHECKS = 8
MOST_CHECKED = 8_000
SHORT_CONTEXTS = 0.2

HIGHEST_THRESHOLD = 0.01
LOWEST_THRESHOLD = 1e-7
MARGIN = 1 / 3  # the threshold is at most this share of the least likely held-out event
OUTLIERS = 1e-4
WEAK_BELOW = 1e-4
RARE_BELOW = 5


def train_events(
    layout: Layout, split: Split, rng: random.Random, progress: Progress
) -> Trained[EventModel]:
    fitting, held_out = _bursts(layout, split.fitting), _bursts(layout, split.held_out)
    events = [
        event
        for bursts in fitting + held_out
        for burst in bursts
        for queue in burst.queues
        for event in queue
        if event.value != LOST
    ]
    vocabulary = tuple(sorted(set(events)))
    if len(events) < LEAST_EVENTS:
        raise TooLittleData(f"there are {len(events)} events, and it needs {LEAST_EVENTS}")
    if len(vocabulary) > MOST_KINDS:
        raise TooLittleData(
            f"there are {len(vocabulary)} different events, and it takes at most {MOST_KINDS}"
        )
    to_fit, to_check = examples(fitting, vocabulary, rng), examples(held_out, vocabulary, rng)
    # An event that first comes late must be learnt too, or it would drag the threshold to nothing.
    learnt = torch.tensor([UNKNOWN, *set(to_fit.flatten().tolist())])
    late = ~torch.isin(to_check, learnt).all(dim=1)
    to_fit, to_check = torch.cat((to_fit, to_check[late])), to_check[~late]
    if not len(to_fit) or not len(to_check):
        raise TooLittleData("it needs unbroken runs of events both early and late in the recording")

    network = _fit(EventNetwork(len(vocabulary)), to_fit, to_check[-MOST_CHECKED:], progress)
    float_graph = to_onnx(network, to_fit[:1, :-1])
    graph = quantise(float_graph)

    lenient = EventModel(graph, EventLimits(vocabulary=vocabulary, threshold=LOWEST_THRESHOLD))
    probabilities = sorted(
        verdict.score
        for run in split.held_out
        for verdict in EventDetector(layout, lenient, 0).judge(run)
        if verdict.score is not None
    )
    allowed = MARGIN * probabilities[int(OUTLIERS * len(probabilities))]
    threshold = max(min(HIGHEST_THRESHOLD, allowed), LOWEST_THRESHOLD)
    warnings = []
    if rare := [str(event) for event, count in Counter(events).items() if count < RARE_BELOW]:
        warnings.append(f"{listing(rare)} came fewer than {RARE_BELOW} times, and may raise alerts")
    if threshold < WEAK_BELOW:
        warnings.append("the last events were so unexpected that few attacks will stand out")
    return Trained(
        EventModel(graph, EventLimits(vocabulary=vocabulary, threshold=threshold)),
        float_graph,
        f"learnt from {len(events)} events of {len(vocabulary)} kinds; "
        f"alerts below a probability of {100 * threshold:.2g}%",
        tuple(warnings),
    )


def _bursts(layout: Layout, runs: Sequence[Block]) -> list[list[Burst]]:
    return [EventStream(layout).feed(run) for run in runs]


def _fit(network: EventNetwork, rows: Tensor, held_out: Tensor, progress: Progress) -> EventNetwork:
    """The network as it was when it did best on the held-out rows."""
    steps = min(max(EPOCHS * len(rows) // BATCH, FEWEST_STEPS), MOST_STEPS)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, steps, pct_start=0.1)
    candidates = []
    for step in progress(range(steps), "Learning events"):
        batch = rows[torch.randint(len(rows), (BATCH,))]
        logits = network.logits(forget_some(batch[:, :-1], SHORT_CONTEXTS))
        optimiser.zero_grad()
        torch.autograd.backward(focal_loss(logits, batch[:, -1] - 1))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        if (steps - 1 - step) % (steps // CHECKS) == 0:
            candidate = copy.deepcopy(network).eval()
            candidates.append((calibrate(candidate, held_out), candidate))
    return min(candidates, key=lambda candidate: candidate[0])[1]
