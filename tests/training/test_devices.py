"""The GPU path. Without a GPU, torch's data-less `meta` device stands in for it: an
operation that mixes it with the CPU fails, and every value that is read back is counted."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
import torch
from spacy.tokens import SpanGroup
from thinc.api import NumpyOps, get_current_ops, use_ops, xp2torch
from thinc.compat import has_cupy_gpu, has_torch_cuda_gpu
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from spacy_reliable_ner.core.nn import tagger
from spacy_reliable_ner.core.nn.head import TagScores
from spacy_reliable_ner.core.training import adam
from spacy_reliable_ner.core.training.gold import TEACHER_KEY
from spacy_reliable_ner.core.training.wrapper import shim_of
from spacy_reliable_ner.core.words.resources import WordResources
from tests.conftest import (
    attending_pipeline,
    fit,
    predictor_of,
    sample_examples,
    trainer_of,
    weights_of,
)
from tests.conftest import confidences as entities
from tests.features.test_words import vector_pipeline

pytestmark = pytest.mark.corpus_attention

needs_gpu = pytest.mark.skipif(not (has_cupy_gpu and has_torch_cuda_gpu), reason="needs a GPU")


class Traffic(TorchDispatchMode):
    """Counts what crosses between the devices, and reads zeros back. Some meta kernels accept
    CPU arguments that CUDA's would refuse."""

    def __init__(self):
        super().__init__()
        self.sent = self.waits = self.kernels = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        assert len({tensor.device for tensor in tensors if tensor.dim()}) <= 1, function
        there, target = any(tensor.is_meta for tensor in tensors), (kwargs or {}).get("device")
        if there and function is torch.ops.aten._local_scalar_dense.default:
            self.waits += 1
            return 0.0
        if function is torch.ops.aten._to_copy.default and target:
            if there and target.type == "cpu":
                self.waits += 1
                return torch.zeros(args[0].shape, dtype=args[0].dtype)
            self.sent += not there and target.type == "meta"
        self.kernels += there
        return function(*args, **(kwargs or {}))


@pytest.fixture
def on_meta(trained, monkeypatch):
    """torch has cuDNN's LSTM and the fused Adam for real devices alone."""

    def lstm(data, sizes, start, weights, *_):
        assert sizes.device.type == "cpu" and sizes.sum() == len(data)
        assert len({weight._base for weight in weights}) == 1
        return ((data @ weights[0].T + weights[2] + weights[3]) @ weights[1] + start[0].sum(),)

    monkeypatch.setattr(torch, "lstm", lstm)
    monkeypatch.setattr(
        adam, "adamw", lambda values, grads, *_, **__: torch._foreach_sub_(values, grads)
    )
    shim_of(trained.get_pipe("reliable_ner").model)._device = torch.device("meta")
    trained.resume_training()
    return trained


def test_tagging_waits_for_the_device_once_a_batch(on_meta, test_texts):
    counts = []
    for texts in (test_texts[:1], test_texts[:1], test_texts * 4):
        with Traffic() as traffic:
            assert len(list(on_meta.pipe(texts))) == len(texts)
        counts.append((traffic.waits, traffic.sent, traffic.kernels))
    assert counts[1] == counts[2] and counts[1][0] == 1 and counts[1][1] < 30
    assert sum(len(on_meta.make_doc(text)) for text in texts) > 8000  # a CPU's whole budget


def test_a_training_step_waits_only_to_report_its_loss(on_meta, monkeypatch):
    monkeypatch.setattr("spacy_reliable_ner.core.training.machine_text.SHARE", 0)
    examples, optimizer, counts = sample_examples(on_meta), on_meta.resume_training(), []
    examples[1].reference.spans[TEACHER_KEY] = SpanGroup(
        examples[1].reference, attrs={"scores": []}
    )
    for batch in (examples[:2], examples[:2], examples[:16]):
        with Traffic() as traffic:
            on_meta.update(batch, sgd=optimizer, drop=0.1)
        counts.append(traffic)
    assert counts[1].waits == counts[2].waits == 1 and counts[1].sent == counts[2].sent < 60
    assert counts[2].kernels < 1.3 * counts[1].kernels
    assert all(value.is_meta for value in shim_of(trainer_of(on_meta).model)._averages.values())


def test_clipping_needs_no_kernel_that_apples_gpus_lack(trained, monkeypatch):
    for check in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(torch.nn.utils.clip_grad, check, lambda *_: False)
    before = weights_of(trained)["output.weight"]
    trained.update(sample_examples(trained)[:1], sgd=trained.resume_training())
    assert not torch.equal(weights_of(trained)["output.weight"], before)


def test_every_thread_tags_under_the_models_own_ops(trained, monkeypatch):
    ner, seen, look_up = trained.get_pipe("reliable_ner"), [], WordResources.look_up
    ner.model.ops = ops = NumpyOps()
    monkeypatch.setattr(
        WordResources, "look_up", lambda *a: seen.append(get_current_ops()) or look_up(*a)
    )

    def serve():
        with ner.use_corpus([trained.make_doc("Zennock won.")]):
            trained("Zennock lost.")
        return get_current_ops()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(serve).result() is not ops
    assert len(seen) == 2 and all(each is ops for each in seen)


@pytest.mark.parametrize("mixed_precision", [False, True])
def test_the_crf_gets_float32(trained_path, test_texts, monkeypatch, mixed_precision):
    if mixed_precision:  # A CPU otherwise ignores the setting.
        monkeypatch.setattr(tagger, "MIXED_PRECISION_DEVICES", ("cpu",))
    config = {"components.reliable_ner.model.mixed_precision": True}
    nlp = spacy.load(trained_path, config=config)
    types = []
    forward = TagScores.forward
    monkeypatch.setattr(
        TagScores, "forward", lambda *a: types.append((out := forward(*a)).dtype) or out
    )
    scored = nlp.get_pipe("reliable_ner").run([nlp.make_doc(test_texts[0])], trace=True)
    assert scored.scores.dtype == "float32"
    assert set(types) == {torch.bfloat16 if mixed_precision else torch.float32}


@pytest.fixture
def cpu_afterwards():
    with use_ops("numpy"):
        yield
    spacy.require_cpu()


@needs_gpu
@pytest.mark.parametrize("mixed_precision", [False, True])
def test_train_on_a_gpu_and_load_on_a_cpu(cpu_afterwards, test_texts, tmp_path, mixed_precision):
    spacy.require_gpu()
    nlp = attending_pipeline(vector_pipeline(), model={"mixed_precision": mixed_precision})
    fit(nlp, sample_examples(nlp), 7).to_disk(tmp_path)
    assert nlp.evaluate(sample_examples(nlp, "dev"))["ents_f"] > 0.5
    predictor = predictor_of(nlp)
    assert predictor.network.device.type == "cuda"
    assert xp2torch(predictor.words.look_up(["the"]).found.vectors).is_cuda
    assert xp2torch(nlp.vocab.vectors.data).data_ptr() == nlp.vocab.vectors.data.data.ptr
    on_gpu = entities(nlp, test_texts)
    spacy.require_cpu()
    on_cpu = entities(spacy.load(tmp_path), test_texts)
    assert len(on_gpu.keys() & on_cpu.keys()) >= 0.95 * len(on_gpu)


@needs_gpu
def test_a_cpu_pipeline_agrees_on_a_gpu(cpu_afterwards, trained_path, test_texts):
    on_cpu = entities(spacy.load(trained_path), test_texts)
    spacy.require_gpu()
    assert entities(spacy.load(trained_path), test_texts) == pytest.approx(on_cpu, abs=5e-3)
