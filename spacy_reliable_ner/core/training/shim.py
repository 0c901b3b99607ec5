"""thinc's handle on the live network: its optimizer steps, and the weights that tag."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import srsly
import torch
from thinc.api import Optimizer, PyTorchShim, get_torch_default_device, torch2xp, xp2torch
from torch import Tensor

from ..nn.tagger import Tagger, grown
from ..nn.threads import make_forks_safe, one_thread
from ..runtime.network import Network
from ..sizes import NetworkSettings
from .adam import Moments, is_plain_adam, step_adam
from .devices import check_device
from .torch_network import build_module, in_torch
from .warm_up import skip_stalled_warm_up


class NetworkShim(PyTorchShim):
    """It builds the live torch network when that is first asked for, from the weights that it was
    started with: new ones once the data has given them a shape, or saved ones.

    Plain Adam runs as torch's fused kernel with the thinc optimizer's settings, in a tenth of the
    time. Any other optimizer is called tensor by tensor. `grad_clip` limits the whole gradient.
    """

    def __init__(self, settings: NetworkSettings) -> None:
        check_device()
        super().__init__(None)
        self.kind, self.settings, self._device = Tagger, settings, get_torch_default_device()
        self.version = 0  # moves on whenever the weights that tag do
        self.rate_scale, self.average_decay = 1.0, 0.0
        self.trust = 1.0  # how far those weights follow training away from the `start`
        self._start: Network | None = None
        self._averages: dict[str, Tensor] = {}
        self._moments: Moments = {}  # the last optimizer's
        self._steps = self._starts = 0

    @property
    def network(self) -> Tagger:
        """The live network, which training changes."""
        if self._model is None and self._start is not None:
            self._model = build_module(self._start, self.kind, self._device)
        return self._model

    def start(self, network: Network) -> Network:
        """Train from these weights, with no averages or moments. Returns them ready to tag."""
        self._model, self._start = None, network
        self._averages, self._moments, self._steps = {}, {}, 0
        self.version, self._starts, self.trust = self.version + 1, self._starts + 1, 1.0
        make_forks_safe()
        return self._ready(network)

    def to_device(self, device_type: str, device_id: int) -> None:
        """For `Model.to_gpu` and `to_cpu`."""
        self._device = (
            torch.device("cuda", device_id) if device_type == "gpu" else torch.device("cpu")
        )
        if self._model is not None:
            self._model.to(self._device)
        self.version += 1

    def on_device(self) -> AbstractContextManager:
        """Make the network's GPU the current one, since a new thread would use the first."""
        return torch.cuda.device(self._device) if self._device.type == "cuda" else nullcontext()

    def add_labels(self, total: int) -> None:
        """Gradients, averages and moments stay, with zeros for the new labels."""
        self._model = self.network.with_labels(total)
        self.version += 1

    @one_thread()
    def for_tagging(self, *, averaged: bool = True) -> Network:
        """A copy of the weights that tag, or else of the live ones."""
        return self._ready(snapshot(self.network, self._trusted() if averaged else {}))

    @one_thread()
    def __call__(self, inputs: Any, is_train: bool) -> tuple[Any, Callable]:
        assert self.network is not None
        output, backprop = super().__call__(inputs, is_train)
        return output, one_thread()(backprop)

    @one_thread()
    @torch.no_grad()
    def finish_update(self, optimizer: Any) -> None:
        """Apply the gradient, and update the weights' moving average."""
        live = {n: v for n, v in self.network.named_parameters() if v.grad is not None}
        if not live:
            return
        skip_stalled_warm_up(optimizer, self.id)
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
        wanted = any(isinstance(key, tuple) and key[0] == self.id for key in params)
        live = dict(self.network.named_parameters()) if wanted else {}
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
        """The live weights, for `Model.to_bytes`."""
        return srsly.msgpack_dumps(self.network and snapshot(self.network).to_dict())

    def from_bytes(self, bytes_data: bytes) -> "NetworkShim":
        """Start from the weights that `to_bytes` gave."""
        if data := srsly.msgpack_loads(bytes_data):
            self.start(Network.from_dict(data, self.settings))
        return self

    def _ready(self, network: Network) -> Network:
        """Only the stock network on a CPU runs as compiled code."""
        if self.kind is Tagger and self._device.type == "cpu":
            return network
        return in_torch(network, kind=self.kind, device=self._device)

    def _swap(self, weights: dict[str, Tensor], averages: dict[str, Tensor], trust: float) -> None:
        for name, value in self.network.named_parameters():
            value.data = weights[name]
        self._averages, self.trust, self.version = averages, trust, self.version + 1

    def _trusted(self) -> dict[str, Tensor]:
        weights = {}
        for name, live in self.network.named_parameters():
            weights[name] = grown(self._averages.get(name, live.data), live)
            if self.trust < 1 and self._start and name in self._start.weights:
                start = grown(torch.tensor(self._start.weights[name]), live)
                weights[name] = start.lerp(weights[name], self.trust)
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
        step_adam(optimizer, live, self._moments, self.rate_scale)

    def _step_each(self, optimizer: Any, live: dict[str, Any]) -> None:
        for name, value in live.items():
            if isinstance(optimizer, Optimizer):
                # Its moments cannot grow, so those of a tensor that has grown start again.
                key = self.id, f"{name} {list(value.shape)} {self._starts}"
                arrays: tuple[Any, Any] = torch2xp(value.data), torch2xp(value.grad)
                value.copy_(xp2torch(optimizer(key, *arrays, lr_scale=self.rate_scale)[0]))
            else:
                value.sub_(value.grad, alpha=optimizer.learn_rate * self.rate_scale)


def snapshot(module: Tagger, in_place: dict[str, Tensor] | None = None) -> Network:
    """A copy of a module's weights as arrays, with any that are to stand `in_place` of its own."""
    tensors = module.state_dict() | (in_place or {})
    weights = {name: value.cpu().numpy().copy() for name, value in tensors.items()}
    possible = module.possible.copy()
    return Network(module.settings, module.shape, weights, module.second_phase, possible)
