import torch
from torch import Tensor, nn

from agent.detection.events.stream import CONTEXT, STEPS, WINDOW

FOCUS = 2.0  # the focal loss's γ


class EventNetwork(nn.Module):
    """From the numbers of the last events to the probability of each event being the next."""

    adjacency: Tensor
    windows: Tensor
    temperature: Tensor

    def __init__(self, events: int, width: int = 32, features: int = 12, hidden: int = 64) -> None:
        super().__init__()
        self.embedding = nn.Embedding(events + 1, width)
        self.convolution1 = nn.Linear(width, width, bias=False)
        self.convolution2 = nn.Linear(width, features, bias=False)
        # PyTorch's default is small enough that training often never finds distant events.
        for layer in (self.convolution1, self.convolution2):
            nn.init.kaiming_normal_(layer.weight)
        self.gru = nn.GRU(WINDOW * features, hidden)
        self.attention = nn.Sequential(nn.Linear(hidden, 16), nn.Tanh(), nn.Linear(16, 1))
        self.head = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, events))
        self.dropout = nn.Dropout(0.1)
        self.register_buffer("adjacency", _path_graph(WINDOW))
        # The adjacency of every window, as one matrix over the whole context.
        shifts = torch.eye(CONTEXT).unfold(0, WINDOW, 1).mT
        self.register_buffer("windows", (self.adjacency @ shifts).flatten(0, 1))
        self.register_buffer("temperature", torch.tensor(1.0))

    def logits(self, context: Tensor) -> Tensor:
        # The batch is the last axis but one, which makes each graph step one large product.
        events = self.convolution1(self.embedding(context.T))
        width, features = self.convolution2.in_features, self.convolution2.out_features
        vertices = torch.relu(self.windows @ events.flatten(1)).view(-1, width)
        vertices = self.adjacency @ self.convolution2(vertices).view(STEPS, WINDOW, -1)
        graphs = vertices.view(STEPS, WINDOW, -1, features).transpose(1, 2).flatten(2)
        states, _ = self.gru(self.dropout(graphs))
        weights = torch.softmax(self.attention(states), dim=0)
        logits: Tensor = self.head((weights * states).sum(dim=0))
        return logits

    def forward(self, context: Tensor) -> Tensor:
        return torch.softmax(unfocus(self.logits(context)) / self.temperature, dim=1)


def focal_loss(logits: Tensor, targets: Tensor) -> Tensor:
    surprise = nn.functional.cross_entropy(logits, targets, reduction="none")
    return ((1 - torch.exp(-surprise)) ** FOCUS * surprise).mean()


def unfocus(logits: Tensor) -> Tensor:
    """Logits of the true probabilities, which the focal loss learns a flattened form of.

    The loss is least where the output q has p(q) ∝ -1 / loss'(q), so this takes that.
    """
    log_q = torch.log_softmax(logits, dim=1)
    q = log_q.exp()
    rest = (1 - q).clamp(min=1e-3)
    return log_q - torch.log(rest**FOCUS - FOCUS * rest ** (FOCUS - 1) * q * log_q)


def _path_graph(vertices: int) -> Tensor:
    """The normalised adjacency matrix of a path, with self-loops."""
    index = torch.arange(vertices)
    edges = ((index[:, None] - index).abs() <= 1).float()
    scale = edges.sum(dim=1).rsqrt()
    return scale[:, None] * edges * scale
