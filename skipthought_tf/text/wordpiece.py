"""BERT's WordPiece vocabulary and rules, as data, and run by the `tokenizers` library.

`models/transformer/tokenizer.py` runs the same data with core TensorFlow ops.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple, Self

from skipthought_tf.errors import import_extra

# What a text is for, which decides its prompt.
Role = Literal["query", "document"] | None

CONTINUATION = "##"  # It marks a piece that does not begin its word.
LONGEST_WORD = 100  # In characters. A longer word is unknown.
MAX_BYTES = 65_536  # Real text reaches any model's limit on tokens long before this one.
_CHARACTERS_PER_TOKEN = 6  # More than English has.
# All of Unicode but the surrogates and the planes that have no characters.
_CODE_POINTS = (range(0xD800), range(0xE000, 0x40000), range(0xE0000, 0x110000))


class CharacterRules(NamedTuple):
    """What the normaliser does to each character. One that is not listed stays as it is."""

    removed: list[str]
    isolated: list[str]  # Each is a word of its own: punctuation, and Chinese characters.
    replaced: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class WordPieces:
    """A transformer's vocabulary, with the rules that split a text into its pieces.

    Attributes:
        words: The pieces, by id.
        max_tokens: The most ids that a text gets, `start` and `end` included.
        special: Pieces that keep their own id where a text spells them out, such as "[SEP]".
        prompts: What goes before a "query", a "document", and by "default" any other text.
    """

    words: Sequence[str] = field(repr=False)
    max_tokens: int
    lowercase: bool = True
    strip_accents: bool = True
    isolate_chinese: bool = True
    unknown: str = "[UNK]"
    start: str = "[CLS]"
    end: str = "[SEP]"
    special: Sequence[str] = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
    prompts: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each piece's id."""
        return {word: index for index, word in enumerate(self.words)}

    def prompt(self, role: Role) -> str:
        """Return the text that goes before a text in this role."""
        return self.prompts.get(role or "default", "")

    def token_ids(self, text: str | bytes, role: Role = None) -> list[int]:
        """Return the ids of a text, as the graph gives them."""
        data = text[:MAX_BYTES].encode(errors="surrogatepass") if isinstance(text, str) else text
        whole = self.prompt(role) + data[:MAX_BYTES].decode(errors="replace")
        # The library reads all of a text before it cuts, and a long text's opening is enough.
        if (space := whole.find(" ", _CHARACTERS_PER_TOKEN * self.max_tokens)) > 0:
            ids = self._tokenizer.encode(whole[:space]).ids
            if len(ids) >= self.max_tokens - 2:
                return self._framed(ids)
        return self._framed(self._tokenizer.encode(whole).ids)

    def character_rules(self) -> CharacterRules:
        """Return the library's treatment of every character, whichever Unicode version it has."""
        return _character_rules(self.lowercase, self.strip_accents, self.isolate_chinese)

    def spelling(self) -> dict[str, Any]:
        """Return everything but the words, as JSON values."""
        rules = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)[1:]}
        return rules | {"special": list(self.special), "prompts": dict(self.prompts)}

    @classmethod
    def spelt(cls, words: Iterable[str], spelling: Mapping[str, Any]) -> Self:
        """Return words under a stored `spelling`."""
        return cls(words=list(words), **spelling)

    def _framed(self, ids: list[int]) -> list[int]:
        return [self.ids[self.start], *ids[: self.max_tokens - 2], self.ids[self.end]]

    @cached_property
    def _tokenizer(self) -> Any:
        library = import_extra("tokenizers", "pretrained")
        tokenizer = library.Tokenizer(library.models.WordPiece(self.ids, unk_token=self.unknown))
        tokenizer.normalizer = _normaliser(self.lowercase, self.strip_accents, self.isolate_chinese)
        tokenizer.pre_tokenizer = library.pre_tokenizers.BertPreTokenizer()
        tokenizer.add_special_tokens(list(self.special))
        return tokenizer


def _normaliser(lowercase: bool, strip_accents: bool, isolate_chinese: bool) -> Any:
    return import_extra("tokenizers", "pretrained").normalizers.BertNormalizer(
        lowercase=lowercase, strip_accents=strip_accents, handle_chinese_chars=isolate_chinese
    )


@cache
def _character_rules(lowercase: bool, strip_accents: bool, isolate_chinese: bool) -> CharacterRules:
    # No rule makes or changes a zero, so one pass shows what becomes of each character between two.
    characters = [chr(point) for point in itertools.chain(*_CODE_POINTS) if point != ord("0")]
    normaliser = _normaliser(lowercase, strip_accents, isolate_chinese)
    splitter = import_extra("tokenizers", "pretrained").pre_tokenizers.BertPreTokenizer()
    words = splitter.pre_tokenize_str(normaliser.normalize_str(f"0{'0'.join(characters)}0"))
    results = " ".join(word for word, _ in words).split("0")[1:-1]
    rules = CharacterRules([], [], {})
    for character, result in zip(characters, results, strict=True):
        if not result:
            rules.removed.append(character)
        elif result == f" {character} ":
            rules.isolated.append(character)
        elif result != character:
            rules.replaced[character] = result
    return rules
