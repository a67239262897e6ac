"""Puts both bounds' logits on one vocabulary, the upper bound's."""

import re
from collections.abc import Collection

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase
from transformers.convert_slow_tokenizer import bytes_to_unicode

from simulee.engine.mixing import MASKED
from simulee.engine.student_mode import MARKERS
from simulee.errors import SimuleeError

_CHARACTERS = bytes_to_unicode()  # how byte-level tokenizers write each byte
_BYTES = {character: byte for byte, character in _CHARACTERS.items()}
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
_SMALLEST = -80.0  # a log-probability whose exponential float32 still holds


class Speller:
    """Tokens to bytes and back, for byte-level and SentencePiece-style tokenizers."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        backend = tokenizer.backend_tokenizer
        decoder = backend.decoder.__getstate__().decode() if backend.decoder else ""  # its JSON
        self._byte_level = "ByteLevel" in decoder
        if not self._byte_level and "▁" not in decoder:
            raise SimuleeError(
                f"the tokens of {tokenizer.name_or_path} cannot be compared as bytes with the "
                "other bound's. Pair it with a model that shares its vocabulary."
            )
        self._model = backend.model
        self._ids = tokenizer.get_vocab()
        self.spellings = {index: self._bytes(name) for name, index in self._ids.items()}
        for index, token in tokenizer.added_tokens_decoder.items():
            self.spellings[index] = b"" if token.special else token.content.encode()

    def pieces(self, spelling: bytes) -> list[int]:
        """The tokens that spell these bytes, or none if they cannot be spelled."""
        if self._byte_level:
            ids = self._tokenize("".join(_CHARACTERS[byte] for byte in spelling))
        else:
            try:
                ids = self._tokenize(spelling.decode().replace(" ", "▁"))
            except UnicodeDecodeError:  # part of a character
                ids = [self._ids.get(f"<0x{byte:02X}>", -1) for byte in spelling]
        return ids if b"".join(self.spellings.get(i, b"") for i in ids) == spelling else []

    def _tokenize(self, name: str) -> list[int]:
        if name in self._ids:
            return [self._ids[name]]
        return [piece.id for piece in self._model.tokenize(name)]

    def _bytes(self, name: str) -> bytes:
        if self._byte_level:
            return bytes(_BYTES[character] for character in name if character in _BYTES)
        byte = _BYTE_TOKEN.fullmatch(name)
        return bytes.fromhex(byte[1]) if byte else name.replace("▁", " ").encode()


class Bridge:
    """Carries the lower bound's law onto a different vocabulary.

    An upper token t is spelled in the lower bound's tokens, its pieces, of which g(t) is the
    first. Then q(t) = P_lower(g(t)) * P_upper(t | g(t)).
    """

    def __init__(
        self,
        upper: PreTrainedTokenizerBase,
        lower: PreTrainedTokenizerBase,
        upper_ends: Collection[int],
        lower_ends: Collection[int],
        device: str,
    ) -> None:
        spellings, speller = Speller(upper).spellings, Speller(lower)
        self._lower_ends = sorted(lower_ends)
        self.pieces = [speller.pieces(spellings.get(t, b"")) for t in range(width(upper))]
        for end in upper_ends:
            self.pieces[end] = self._lower_ends[:1]
        self._firsts = torch.tensor([p[0] if p else 0 for p in self.pieces], device=device)
        unspelled = [t for t, pieces in enumerate(self.pieces) if not pieces]
        self._masked = torch.tensor(unspelled, dtype=torch.long, device=device)

    def mask(self, upper: Tensor) -> Tensor:
        """Rule out, in place, the tokens that the lower bound could not be fed."""
        return upper.index_fill_(1, self._masked, MASKED)

    def carry(self, upper: Tensor, lower: Tensor) -> Tensor:
        """log q, up to a constant a row. upper: [rows, upper width]; lower: [rows, lower width]."""
        lower = lower.clone()
        lower[:, self._lower_ends[0]] = lower[:, self._lower_ends].logsumexp(-1)
        upper = self.mask((upper - upper.amax(-1, keepdim=True)).clamp_(min=_SMALLEST))
        firsts = self._firsts.expand_as(upper)
        mass = torch.zeros_like(lower).scatter_add_(1, firsts, upper.exp())
        return self.mask(upper.add_((lower - mass.log_()).gather(1, firsts)))


def real_tokens(tokenizer: PreTrainedTokenizerBase) -> dict[str, int]:
    """Less student mode's markers, so that a [hal] model shares its base's vocabulary."""
    return {name: index for name, index in tokenizer.get_vocab().items() if name not in MARKERS}


def width(tokenizer: PreTrainedTokenizerBase) -> int:
    """The number of real tokens. A model's output is often padded beyond it."""
    return max(real_tokens(tokenizer).values()) + 1
