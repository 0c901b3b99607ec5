"""thinc's handle on the live network: its optimizer steps, and the weights that tag."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import srsly
import torch
from thinc.api import Optimizer, PyTorchShim, get_torch_default_device, torch2xp, xp2torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from ..nn.sizes import NetworkSettings
from ..nn.tagger import Tagger, grown
from ..nn.threads import one_thread
from .devices import check_device


class NetworkShim(PyTorchShim):
    """It has no network until the data has given that a shape, or one is loaded.

    Plain Adam runs as torch's fused kernel with the thinc optimizer's settings, in a tenth of the
    time. Any other optimizer is called tensor by tensor. `grad_clip` limits the whole gradient.
    """

    def __init__(self, kind: type[Tagger], settings: NetworkSettings) -> None:
        check_device()
        super().__init__(None)
        self.kind, self.settings = kind, settings
        self.version = 0  # moves on whenever the weights that tag do
        self.rate_scale, self.average_decay = 1.0, 0.0
        self.trust = 1.0  # how far those weights follow training away from the `start`
        self._start: dict[str, Tensor] = {}
        self._averages: dict[str, Tensor] = {}
        self._moments: dict[str, list[Tensor]] = {}  # the last optimizer's
        self._steps = self._starts = 0

    @property
    def network(self) -> Tagger:
        return self._model

    def start(self, network: Tagger) -> None:
        """Train a copy of this network, with no averages or moments."""
        self._model, self._start = copy.deepcopy(network), network.state_dict()
        self._averages, self._moments, self._steps = {}, {}, 0
        self.version, self._starts = self.version + 1, self._starts + 1

    def add_labels(self, total: int) -> None:
        """Gradients, averages and moments stay, with zeros for the new labels."""
        self._model = self.network.with_labels(total)
        self.version += 1

    @one_thread()
    def for_tagging(self) -> Tagger:
        """A copy with the weights' averages."""
        live = dict(self.network.named_parameters())
        memo = {
            id(live[name]): nn.Parameter(each.clone()) for name, each in self._trusted().items()
        }
        return copy.deepcopy(self.network, memo)

    @one_thread()
    def __call__(self, inputs: Any, is_train: bool) -> tuple[Any, Callable]:
        output, backprop = super().__call__(inputs, is_train)
        return output, one_thread()(backprop)

    @one_thread()
    @torch.no_grad()
    def finish_update(self, optimizer: Any) -> None:
        live = {n: v for n, v in self.network.named_parameters() if v.grad is not None}
        if not live:
            return
        if clip := getattr(optimizer, "grad_clip", 5.0):
            torch.nn.utils.clip_grad_norm_(live.values(), clip)
        if is_plain_adam(optimizer):
            self._step_adam(optimizer, live)
        else:
            self._step_each(optimizer, live)
        self.network.zero_grad(set_to_none=True)
        self._steps, self.version = self._steps + 1, self.version + 1
        if self.average_decay:
            self._average()
        if getattr(optimizer, "averages", None) is not None:
            for name, weights in self._trusted().items():
                optimizer.averages[self.id, name] = torch2xp(weights)

    @contextmanager
    def use_params(self, params: dict[Any, Any]) -> Iterator[None]:
        """A parameter's key is (the shim's id, its name), as in an optimizer's `averages`."""
        live = dict(self.network.named_parameters()) if self.network else {}
        given = {name: params[self.id, name] for name in live if (self.id, name) in params}
        if not given:
            yield
            return
        weights = self._trusted() | {n: grown(xp2torch(v), live[n]) for n, v in given.items()}
        before = {name: value.data for name, value in live.items()}, self._averages, self.trust
        self._swap(weights, {}, 1.0)
        try:
            yield
        finally:
            self._swap(*before)

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps(self.network and self.network.to_dict())

    def from_bytes(self, bytes_data: bytes) -> "NetworkShim":
        if data := srsly.msgpack_loads(bytes_data):
            self.start(self.load(data))
        return self

    def load(self, data: dict[str, Any]) -> Tagger:
        return self.kind.from_dict(data, self.settings).to(get_torch_default_device())

    def _swap(self, weights: dict[str, Tensor], averages: dict[str, Tensor], trust: float) -> None:
        for name, value in self.network.named_parameters():
            value.data = weights[name]
        self._averages, self.trust, self.version = averages, trust, self.version + 1

    def _trusted(self) -> dict[str, Tensor]:
        weights = {}
        for name, live in self.network.named_parameters():
            weights[name] = grown(self._averages.get(name, live.data), live)
            if self.trust < 1:
                weights[name] = grown(self._start[name], live).lerp(weights[name], self.trust)
        return weights

    def _average(self) -> None:
        live = {name: value.data for name, value in self.network.named_parameters()}
        known = self._averages or {name: value.clone() for name, value in live.items()}
        self._averages = {name: grown(known[name], value) for name, value in live.items()}
        # Early on, the average follows about the last tenth of the steps.
        decay = min(self.average_decay, self._steps / (self._steps + 9))
        torch._foreach_lerp_([*self._averages.values()], [*live.values()], 1 - decay)

    def _step_adam(self, optimizer: Any, live: dict[str, Any]) -> None:
        if isinstance(optimizer, Optimizer):  # `nlp.rehearse` passes only its settings.
            own: Any = optimizer.mom1
            self._moments = own.setdefault((self.id, f"moments {self._starts}"), {})
        for name, value in live.items():
            if name not in self._moments or self._moments[name][0].shape != value.shape:
                empty = value.new_zeros((0,) * value.dim())
                *moments, steps = self._moments.get(name, [empty, empty, value.new_zeros(())])
                self._moments[name] = [*(grown(each, value) for each in moments), steps]
        firsts, seconds, steps = map(list, zip(*map(self._moments.__getitem__, live), strict=True))
        adamw(
            [*live.values()],
            [value.grad for value in live.values()],
            firsts,
            seconds,
            [],
            steps,
            fused=True,
            amsgrad=False,
            maximize=False,
            lr=optimizer.learn_rate * self.rate_scale,
            beta1=optimizer.b1,
            beta2=optimizer.b2,
            eps=getattr(optimizer, "eps", 1e-8),
            weight_decay=getattr(optimizer, "L2", 0.0),
        )

    def _step_each(self, optimizer: Any, live: dict[str, Any]) -> None:
        for name, value in live.items():
            if isinstance(optimizer, Optimizer):
                # Its moments cannot grow, so those of a tensor that has grown start again.
                key = self.id, f"{name} {list(value.shape)} {self._starts}"
                arrays: tuple[Any, Any] = torch2xp(value.data), torch2xp(value.grad)
                value.copy_(xp2torch(optimizer(key, *arrays, lr_scale=self.rate_scale)[0]))
            else:
                value.sub_(value.grad, alpha=optimizer.learn_rate * self.rate_scale)


def is_plain_adam(sgd: Any) -> bool:
    if not isinstance(sgd, Optimizer):
        return sgd.b1 > 0 and sgd.b2 > 0
    decoupled = sgd.L2_is_weight_decay or not sgd.L2
    return type(sgd) is Optimizer and sgd.b1 > 0 and sgd.b2 > 0 and decoupled and not sgd.use_radam
