"""The transformer preset's encoder, on a tiny model of each kind."""

import random

import numpy as np
import pytest
import spacy
import torch
from spacy.training import Example
from thinc.api import Adam, reduce_mean, warmup_linear

from spacy_reliable_ner.core.pipeline.presets import make_config
from spacy_reliable_ner.core.training.warm_up import skip_stalled_warm_up
from spacy_reliable_ner.core.transformers.preset import (
    batch_by_passages,
    build_encoder,
    build_encoder_tok2vec,
)
from spacy_reliable_ner.core.transformers.wordpieces import WordPieces, by_size
from spacy_reliable_ner.errors import InputError
from tests.conftest import sample_examples

pytest.importorskip("spacy_transformers")
import tokenizers
import transformers

from spacy_reliable_ner.core.transformers import encoder as encoders
from spacy_reliable_ner.core.transformers.quantising import quantise_encoder

NLP = spacy.blank("en")
TEXT = "Ada Quill met Bram in Ghent"
_BERT = {
    "hidden_size": 8,
    "intermediate_size": 8,
    "num_hidden_layers": 3,
    "num_attention_heads": 1,
}
_XLM = {"emb_dim": 8, "n_layers": 3, "n_heads": 1}
KINDS = {
    "bert": {**_BERT, "max_position_embeddings": 40},
    "modernbert": {**_BERT, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2},
    "xlnet": {"d_model": 8, "d_inner": 8, "n_layer": 3, "n_head": 1},
    "xlm": {**_XLM, "pad_index": 0},
    "flaubert": {**_XLM, "pad_index": 0},
    "t5": {"d_model": 8, "d_ff": 8, "d_kv": 8, "num_layers": 3, "num_heads": 1},
}
_BART = {"layers": 3, "attention_heads": 1, "ffn_dim": 8}
KINDS["bart"] = {f"{side}coder_{k}": v for side in ("en", "de") for k, v in _BART.items()}
KINDS["bart"]["d_model"] = 8
KINDS["modernbert"] |= {"cls_token_id": 1, "sep_token_id": 2}


def save(path, kind="bert", dtype=torch.float32, **sizes):
    """With a byte-level tokenizer on the generic backend, which ignores `add_prefix_space`."""
    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator([TEXT] * 2, special_tokens=["<p>", "<s>", "</s>"])
    backend.post_processor = tokenizers.processors.BertProcessing(("</s>", 2), ("<s>", 1))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(backend.to_str()), pad_token="<p>"
    )
    tokenizer.save_pretrained(path)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), **sizes or KINDS[kind]
    )
    transformers.AutoModel.from_config(config).to(dtype).save_pretrained(path)
    return str(path)


def load(name, **options):
    model = build_encoder(name, **options).initialize()
    return model, build_encoder_tok2vec(model, reduce_mean())


def weights(model):
    return {name: value.detach().clone() for name, value in model.transformer.named_parameters()}


def learn(layer, optimizer, steps=1):
    for _ in range(steps):
        torch.manual_seed(0)
        [rows], backprop = layer.begin_update([NLP(TEXT)])
        backprop([np.random.default_rng(0).normal(size=rows.shape).astype("f")])
        layer.finish_update(optimizer)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return save(tmp_path_factory.mktemp("bert"))


@pytest.fixture(autouse=True)
def native_bfloat16(monkeypatch):
    def set_to(native):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)

    set_to(False)
    return set_to


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_reads_running_text_learns_in_upper_layers_reloads_and_quantises(kind, tmp_path):
    model, layer = load(save(tmp_path, kind))
    text = f" {TEXT} Zq"
    marked = model.tokenizer(text, return_tensors="pt", return_token_type_ids=False)
    with torch.no_grad():
        states = model.transformer.eval()(**marked).last_hidden_state[0]
    spans = map(marked.word_to_tokens, range(7))
    expected = torch.stack([(states[start] + states[end - 1]) / 2 for start, end in spans])
    assert layer.predict([NLP(text[1:])])[0] == pytest.approx(expected.numpy(), abs=1e-5)

    before = weights(model)
    learn(layer, Adam(0.01, L2=0.1))
    changed = {n for n, value in weights(model).items() if not torch.equal(value, before[n])}
    upper = {n for n in before if next(filter(str.isdigit, n.split(".")), "0") != "0"}
    assert not any("decoder" in name for name in before)
    # XLNet's segments are not used.
    assert changed == {n for n in upper if not n.endswith(("r_s_bias", "seg_embed"))} != set()

    loaded = build_encoder_tok2vec(build_encoder("gone"), reduce_mean())
    loaded.from_bytes(layer.to_bytes())
    assert (loaded.predict([NLP(TEXT)])[0] == layer.predict([NLP(TEXT)])[0]).all()

    if spacy.util.is_package("onnxruntime"):
        docs = [NLP(TEXT), NLP(f"{TEXT} {TEXT} Zq " * 9)]
        rough, exact = quantise_encoder(model).rows(docs), layer.predict(docs)
        assert np.abs(np.concatenate(rough) - np.concatenate(exact)).mean() < 0.02


def test_weights_in_half_precision_are_trained_and_kept_in_float32(tmp_path):
    model, layer = load(save(tmp_path, dtype=torch.bfloat16))
    learn(layer, Adam(1e-5))
    loaded = build_encoder("gone").from_bytes(model.to_bytes())
    for name, value in weights(loaded).items():
        assert value.dtype == torch.float32 and torch.equal(value, weights(model)[name])


def test_a_reload_keeps_small_settings_and_weights_that_are_not_contiguous(bert):
    model, _ = load(bert)
    dense = model.transformer.encoder.layer[0].attention.self.query.weight
    dense.data = dense.data.T
    loaded = build_encoder("gone").from_bytes(model.to_bytes())
    torch.testing.assert_close(weights(loaded), weights(model), rtol=0, atol=0)
    assert loaded.transformer.embeddings.LayerNorm.eps == 1e-12


def test_loading_is_silent_about_unused_weights_but_not_missing_ones(tmp_path, capsys, caplog):
    config = transformers.AutoConfig.from_pretrained(save(tmp_path))
    transformers.BertForMaskedLM(config).save_pretrained(tmp_path)
    capsys.readouterr()
    transformers.logging.add_handler(caplog.handler)
    try:
        load(str(tmp_path))
    finally:
        transformers.logging.remove_handler(caplog.handler)
    assert (capsys.readouterr().err, caplog.text) == ("", "")
    assert transformers.logging.is_progress_bar_enabled()
    config.num_hidden_layers += 1
    config.save_pretrained(tmp_path)
    with pytest.warns(UserWarning, match="no weights for 16 tensors, such as encoder.layer.3"):
        load(str(tmp_path))


def test_what_is_no_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match="Cannot load the config of .* as a Hugging Face model"):
        load(str(tmp_path))
    (tmp_path / save(tmp_path) / "model.safetensors").unlink()
    with pytest.raises(InputError, match="Cannot load the weights"):
        load(str(tmp_path))


def test_a_docs_rows_do_not_depend_on_its_batch(bert):
    _, layer = load(bert)
    texts = [f"{TEXT} . " * 30, " \n", "", "<br>", f"\n{'x' * 90}  Ada", "Ada"]
    docs = [NLP(text) for text in texts]
    for doc, rows in zip(docs, layer.predict(docs), strict=True):
        assert len(rows) == len(doc) and all(row.any() for row in rows)
        if len(doc):
            assert rows == pytest.approx(layer.predict([doc])[0], abs=1e-5)


@pytest.mark.parametrize("size", [1, 4])
def test_a_step_is_adamw_at_a_rate_that_falls_with_the_size(bert, monkeypatch, size):
    monkeypatch.setattr(encoders, "BASE_SIZE", 3 * 8 / size)
    (ours, layer), (theirs, other) = load(bert), load(bert)
    trained = [weight for weight in theirs.transformer.parameters() if weight.requires_grad]
    adam = torch.optim.AdamW(trained, 0.01 / size, eps=0.01, weight_decay=0.2)
    monkeypatch.setattr(theirs.shim, "finish_update", lambda _: (adam.step(), adam.zero_grad()))
    learn(layer, Adam(0.01, L2=0.2, eps=0.01, grad_clip=0.0), 3)
    learn(other, None, 3)
    torch.testing.assert_close(weights(ours), weights(theirs))


@pytest.mark.parametrize("saved, share", [(False, 1), (True, encoders.CORRECTION_RATE)])
def test_a_saved_encoder_learns_gently_where_no_schedule_is_stepped(bert, saved, share):
    model, layer = load(bert)
    if saved:
        model.from_bytes(model.to_bytes())
    before, optimizer = weights(model), Adam(warmup_linear(0.01, 1, 10**6), L2=0.0)
    for _ in range(2):
        skip_stalled_warm_up(optimizer, 1)
    learn(layer, optimizer)  # Adam's first step moves a weight by the rate.
    moved = max((value - before[name]).abs().max() for name, value in weights(model).items())
    assert float(moved) == pytest.approx(0.01 * share, rel=0.01)


def test_tagging_is_in_bfloat16_only_if_asked_and_native(bert, native_bfloat16):
    def rows(native, asked):
        native_bfloat16(native)
        return load(bert, mixed_precision=asked)[1].predict([NLP(TEXT)])[0]

    exact = rows(False, False)
    assert (rows(True, False) == exact).all() and (rows(False, True) == exact).all()
    assert 0 < np.abs(rows(True, True) - exact).max() < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_windows_cover_each_word_once_and_cut_only_overlong_sentences(seed):
    rng = random.Random(seed)
    ids = [[0] * rng.randint(1, 4) for _ in range(300)]
    sentences = np.array([0, *sorted(rng.sample(range(1, 300), 30)), 300])
    docs = np.append(sentences[:-1:7], 300)
    windows = WordPieces(ids, docs, sentences).windows(40)
    assert [n for start, end in windows for n in range(start, end)] == list(range(300))
    assert set(docs[:-1]) <= {start for start, _ in windows}
    sizes = [sum(map(len, ids[start:end])) for start, end in windows]
    for (_, end), size in zip(windows, sizes, strict=True):
        assert size <= 40
        if end not in sentences:
            own = slice(max(sentences[sentences < end]), min(sentences[sentences > end]))
            assert sum(map(len, ids[own])) > 40
    batches = list(by_size(sizes, 100))
    assert sorted(n for batch in batches for n in batch) == list(range(len(sizes)))
    assert all(len(batch) * max(sizes[n] for n in batch) <= 100 for batch in batches)


@pytest.mark.parametrize("frozen", [[], ["transformer"]])
def test_passages_hold_every_name_once_and_repeat_only_for_a_frozen_component(frozen):
    def names(examples):
        return sorted(ent.text for each in examples for ent in each.reference.ents)

    examples = [*sample_examples(NLP)[:6], Example(NLP(" " * 2), NLP(" " * 2))]
    assert max(map(len, examples)) > 100
    epochs = [list(batch_by_passages(40, frozen)(examples)) for _ in range(2)]
    pieces = [[piece for batch in epoch for piece in batch] for epoch in epochs]
    assert names(pieces[0]) == names(examples)
    assert max(sum(map(len, batch)) for batch in epochs[0]) < 80
    assert ({each.text for each in pieces[0]} == {each.text for each in pieces[1]}) == bool(frozen)


@pytest.mark.parametrize("words, epochs", [(500, 30), (7000, 10), (28_000, 5), (1_000_000, 2)])
def test_the_rate_rises_and_falls_to_zero_over_the_fitted_epochs(words, epochs):
    training = make_config("en", preset="transformer", words=words).interpolate()["training"]
    steps = training["max_steps"]
    assert steps * training["batcher"]["size"] / words == pytest.approx(epochs, rel=0.02)
    schedule = spacy.registry.resolve({"rate": training["optimizer"]["learn_rate"]})["rate"]
    rates = [next(schedule) for _ in range(steps + 1)]
    assert np.argmax(rates) == steps // 10 and rates[-1] == 0
