"""An encoder's input embeddings as word vectors. They cover any word, and cost a look-up."""

import numpy as np

from .hub import HubModel
from .quantised import Quantised, quantise

COMPONENTS = 192
LONGEST_WORD = 40  # characters that are cut into pieces


class PieceTable:
    """rules: a tokenizer, in the JSON of Hugging Face's `tokenizers`. table: a row a piece."""

    def __init__(self, rules: str, table: Quantised) -> None:
        from tokenizers import Tokenizer

        self.rules, self.table, self.width = rules, table, 2 * table.values.shape[1]
        self._tokenizer = Tokenizer.from_str(rules)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def find(self, words: list[str]) -> np.ndarray:
        """(words, width): each word's first piece, and its pieces' sum over their number's root."""
        # After a space, a word has the pieces that it has in running text.
        spaced = [" " + word[:LONGEST_WORD] for word in words]
        pieces = self._tokenizer.encode(spaced, is_pretokenized=True, add_special_tokens=False)
        found = self.table.rows(np.array(pieces.ids, dtype=np.int64))
        sizes = np.bincount(np.array(pieces.word_ids, dtype=np.int64), minlength=len(words))
        firsts, rows = sizes.cumsum() - sizes, np.zeros((len(words), 2, self.width // 2), "f")
        longer = sizes.nonzero()[0]
        rows[longer] = found[firsts[longer], None]
        for place in range(1, sizes.max(initial=0)):
            longer = longer[sizes[longer] > place]
            rows[longer, 1] += found[firsts[longer] + place]
        rows[:, 1] /= np.sqrt(np.maximum(sizes, 1), dtype="f")[:, None]
        return rows.reshape(len(words), self.width)


def load_pieces(encoder: str) -> PieceTable:
    """The embeddings are centred, given unit length, and reduced to their principal components."""
    model = HubModel(encoder)
    rules = model.tokenizer_rules()
    table = model.load("AutoModel").get_input_embeddings().weight.detach().float().numpy()
    table = table - table.mean(axis=0)
    table /= np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-9)
    table = table @ np.linalg.eigh(table.T @ table)[1][:, -COMPONENTS:]
    return PieceTable(rules, quantise(table / table.std()))
