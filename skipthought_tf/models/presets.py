"""Named settings: the default, one for search, and every model of the two papers."""

from typing import Any

from skipthought_tf.config import Config
from skipthought_tf.errors import SkipThoughtError

_BI = Config()
_UNI = _BI.updated({"bidirectional": False, "encoder_units": 600})
_PLAIN = {"connection": "plain"}
_TWO_DECODERS = {**_PLAIN, "objective": "skip-thought"}
_NEIGHBOURHOOD = {**_PLAIN, "objective": "neighbourhood"}
_KIROS = {
    **_TWO_DECODERS,
    "gru": "kiros",
    "embeddings": "random",
    "embedding_dimension": 620,
    "decoder_units": 2400,
    "clip_value": 0.0,
    "clip_norm": 10.0,
}

PRESETS = {
    "default": Config(
        objective="quick-thought",
        max_length=50,
        run_length=32,
        batch_size=384,
        learning_rate=0.003,
        decay_steps=400,
        validation_examples=3840,
        embedding_scale=0.15,
        train_embeddings=False,
        word_vector_share=0.24,
        hashed_share=0.39,
        patience=3,
        checkpoint_steps=250,
    ),
    "search": Config(
        objective="cloze",
        encoder="stems",
        tokenizer="documents",
        max_length=512,
        vocabulary_size=200_000,
        embedding_dimension=384,
        temperature=0.07,
        batch_size=256,
        learning_rate=0.04,
        clip_value=0.0,
        hold_out=False,
    ),
    "bi-T-skip": _BI,
    "bi-T-skip-fast": Config(
        contrast_weight=20.0,
        recall_weight=2.0,
        run_length=16,
        embedding_scale=0.17,
        train_embeddings=False,
        decoder_units=256,
        softmax="sampled",
        sampled_words=512,
        learning_rate=0.003,
        decay_steps=400,
        clip_value=0.0,
        precision="auto",
    ),
    "uni-T-skip": _UNI,
    "bi-T-skip-plain": _BI.updated(_PLAIN),
    "uni-T-skip-plain": _UNI.updated(_PLAIN),
    "bi-T-skip-double": _BI.updated({"encoder_units": 600}),
    "uni-T-skip-double": _UNI.updated({"encoder_units": 1200}),
    "bi-skip": _BI.updated(_TWO_DECODERS),
    "uni-skip": _UNI.updated(_TWO_DECODERS),
    "bi-N-skip": _BI.updated(_NEIGHBOURHOOD),
    "uni-N-skip": _UNI.updated(_NEIGHBOURHOOD),
    "kiros-bi-skip": _BI.updated({**_KIROS, "encoder_units": 1200}),
    "kiros-uni-skip": _UNI.updated({**_KIROS, "encoder_units": 2400}),
}

# A combined model is a unidirectional and a bidirectional one, joined at export.
COMBINED = {
    name.replace("uni-", "C-"): (name, name.replace("uni-", "bi-"))
    for name in PRESETS
    if "uni-" in name
}


def preset(name: str = "default", **settings: Any) -> Config:
    """Return the named settings, with any changes.

    Example:
        >>> small = {"embedding_dimension": 8, "encoder_units": 8, "decoder_units": 8}
        >>> config = st.preset("bi-T-skip", embeddings="random", **small)
        >>> config.connection
        'average-max'
    """
    if name in COMBINED:
        uni, bi = COMBINED[name]
        raise SkipThoughtError(f"{name} is two models, {uni} and {bi}, joined at export.")
    if name not in PRESETS:
        known = ", ".join([*PRESETS, *COMBINED])
        raise SkipThoughtError(f"Unknown preset '{name}'. Choose from: {known}.")
    return PRESETS[name].updated(settings)
