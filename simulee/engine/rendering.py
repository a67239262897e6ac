"""Messages into the text and tokens that one bound reads."""

import re
from collections.abc import Sequence
from datetime import date

from transformers import PreTrainedTokenizerBase

from simulee.engine.requests import Message
from simulee.engine.tree import shared_length
from simulee.errors import SimuleeError

_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")  # a template asking for the date
_FIXED_DAY = date(2025, 1, 1)
_ZERO_WIDTH_SPACE = "\u200b"
_PLAIN_TEMPLATE = (
    "{{ bos_token or '' }}{% for m in messages %}{{ m.role | capitalize }}:\n{{ m.content }}"
    "{{ eos_token if m.role == 'assistant' }}{{ '\n\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ 'Assistant:\n' }}{% endif %}"
)


class Renderer:
    def __init__(self, tokenizer: PreTrainedTokenizerBase, prefix: str = "") -> None:
        self.tokenizer = tokenizer
        # A tokenizer saved after training often keeps these, and would cut prompts silently.
        tokenizer.backend_tokenizer.no_truncation()
        tokenizer.backend_tokenizer.no_padding()
        self._prefix = prefix
        template = tokenizer.get_chat_template() if tokenizer.chat_template else _PLAIN_TEMPLATE
        self._template = _TODAY.sub(lambda call: repr(_FIXED_DAY.strftime(call[2])), template)
        markers = [re.escape(t) for t in tokenizer.get_added_vocab() if len(t.strip()) > 1]
        self._marker = re.compile(f"(?=({'|'.join(markers) or '(?!)'})).", re.DOTALL)
        self._has_system_role = self._accepts_system_role()

    def render(self, messages: Sequence[Message], opening: str = "") -> str:
        """The whole prompt, up to where the student starts to write."""
        turns = [{"role": m.role, "content": self._defuse(m.content)} for m in messages]
        if turns[0]["role"] == "system":
            if "/system_override" in self._template:  # SmolLM3's switch for its long preamble
                turns[0]["content"] += " /no_think /system_override"
            elif not self._has_system_role:
                system = turns.pop(0)
                turns[0]["content"] = f"{system['content']}\n\n{turns[0]['content']}"
        text = self._apply(turns, add_generation_prompt=True)
        if text.rstrip().endswith("<think>"):  # a template with no switch for thinking
            text += "\n</think>\n\n"
        return text + self._prefix + opening

    def encode(self, text: str) -> list[int]:
        # The template has already written any start token.
        return self.tokenizer.backend_tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, tokens: list[int]) -> str:
        return self.tokenizer.backend_tokenizer.decode(tokens, skip_special_tokens=True)

    def encode_cue(self, cue: str, options: Sequence[str]) -> tuple[list[int], list[int]]:
        """The tokens to feed, then the token that tells each option from the others.

        Encoded after a word, because alone a text may gain a leading space. A cue, or failing that
        each option, must therefore start with white space.
        """
        skip = len(self.encode("so"))
        endings = [self.encode(f"so{cue}{option}")[skip:] for option in options or [""]]
        shared = endings[0][: shared_length(min(endings), max(endings))]
        firsts = [ending[len(shared)] for ending in endings if len(ending) > len(shared)]
        if len(set(firsts)) < len(options):
            raise SimuleeError("the upper bound has no separate token for each option's letter")
        return shared, firsts

    def example(
        self, messages: Sequence[Message], opening: str, reply: str
    ) -> tuple[list[int], int]:
        """The tokens of a prompt and its reply, as a student would read and write them, for
        training; and where the reply starts."""
        prompt = self.render(messages, opening)
        read, whole = self.encode(prompt), self.encode(prompt + self._defuse(reply))
        if whole[: len(read)] != read:  # the reply's first letters would have joined the prompt's
            whole = read + self.encode(self._defuse(reply))
        return whole, len(read)

    def end(self) -> int:
        """The marker that the template closes a reply with, or else the tokenizer's end token."""
        turns = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Reply"}]
        closing = self._marker.match(self._apply(turns).rpartition("Reply")[2].lstrip())
        return self.encode(closing[1])[-1] if closing else self.tokenizer.eos_token_id

    def end_of_turn(self) -> set[int]:
        return {end for end in (self.tokenizer.eos_token_id, self.end()) if end is not None}

    def _defuse(self, text: str) -> str:
        """Break up a marker such as <|im_end|>, so that it stays text however it is encoded."""
        return self._marker.sub(lambda match: match[0] + _ZERO_WIDTH_SPACE, text)

    def _apply(self, turns: list[dict[str, str]], add_generation_prompt: bool = False) -> str:
        return str(
            self.tokenizer.apply_chat_template(
                turns,
                chat_template=self._template,
                add_generation_prompt=add_generation_prompt,
                tokenize=False,
                enable_thinking=False,
            )
        )

    def _accepts_system_role(self) -> bool:
        turns = [{"role": "system", "content": "Rules"}, {"role": "user", "content": "Hello"}]
        try:
            return "Rules" in self._apply(turns, add_generation_prompt=True)
        except Exception:  # a template refuses a role by raising whatever it likes
            return False
