"""What the network reads of each word."""

from typing import Any, NamedTuple

CHAR_ROWS = 2048
N_SIGNALS = 10
N_SPELLING = 12
CAPITAL_FIRST, HAS_DIGIT = 0, 3  # columns of the spelling features


class Words(NamedTuple):
    """Some distinct words: arrays for the compiled network, and tensors for the torch one."""

    char_windows: Any  # (windows, widest filter) character ids, 0 past a word's end
    char_offsets: Any  # (words,) each word's first window
    vectors: Any  # (words, vector width) pretrained, zero where there is none
    table_rows: Any  # (words,) row of the trained table, 0 for none
    signals: Any  # (words, N_SIGNALS)
    spelling: Any  # (words, N_SPELLING)
    label_shares: Any  # (words, tags, 2) how training tagged the word, and its lower case
    disguised: Any  # (words,) picked by name dropout, or None
