"""`stage=recognize`: train a recogniser, or load one, and measure eta beside its ceiling and its rivals."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines.context import Context
from pipelines.report.recognition_figures import spectra_figure
from pipelines.report.recognition_results import predictions_csv, recognition_section
from pipelines.results import Section
from pipelines.runtime.limits import require_memory
from pipelines.stages import generate
from pipelines.stages.models import features, load_model, model_file
from recognition.settings import RECOGNIZERS, RecognizerSettings
from recognition.weights import WIDTHS, load_weights
from signals.dataset import Dataset
from signals.errors import require
from signals.shards import frame_count
from signals.storage.user_code import load_object

if TYPE_CHECKING:
    from recognition.evaluation import Predictions

Scored = dict[str, Any]
"""One recogniser's `scores`, and for each frame in `rows` of the data set its `answers` and `confidence`."""

_NUMBERS_A_BLOCK = 140  # about, in the largest blocks that are not images
_BYTES_A_FEATURE = 24  # in float32, and in the float64 copies that fitting makes
_BASE_BYTES = 1e9  # torch, scikit-learn and the workers


def recognition(ctx: Context) -> dict[str, Any]:
    """The content of `recognition.json`, less the user's rivals."""
    return _result(_score_ours(ctx))


def check(ctx: Context) -> None:
    """Refuse a bad model, rival, data set or weights file, and features that would not fit in memory."""
    generate.check(ctx)
    settings = ctx.settings
    frames = Dataset(generate.dataset(ctx)) if settings.dataset else None
    for name in settings.rivals:
        _check_rival(name, frames.has_iq if frames else settings.data.store_iq)
    if settings.model:
        from recognition.evaluation import require_classes
        from recognition.model import Recognizer

        known = Recognizer.load(settings.model).classes
        if frames or not settings.input:
            require_classes(known, frames.classes if frames else settings.signals.classes)
        return
    if frames:
        from recognition.training import require_splits

        require_splits(frames, ("train", "validation", "test"))
    if any(each.views for each in _recognizers(ctx)):
        load_weights(settings.recognizer.weights)
    _check_memory(ctx, frames)


def _check_memory(ctx: Context, frames: Dataset | None) -> None:
    from signals.observation import needs_baseband

    signals = ctx.settings.signals
    count = len(frames) if frames else frame_count(signals, ctx.settings.data)
    has_baseband = frames.has_baseband if frames else needs_baseband(signals.classes)
    widths = []
    for settings in _recognizers(ctx):
        whole, (first, last) = settings.spelled_out(has_baseband), settings.stages
        widths.append(
            len(whole.views) * sum(WIDTHS[first - 1 : last]) + len(whole.numbers) * _NUMBERS_A_BLOCK
        )
    needed = _BASE_BYTES + count * max(widths) * _BYTES_A_FEATURE
    require_memory(f"recognising {count:,} frames", needed, "use fewer frames")


def run(ctx: Context) -> Section:
    """Write `recognition.json`, `predictions.csv` and the model, and describe them."""
    path, scored = generate.dataset(ctx), _score_ours(ctx)
    test = _test_frames(ctx, path)
    scored |= {name: _score_rival(ctx, name, test) for name in dict.fromkeys(ctx.settings.rivals)}
    result = _result(scored)
    ctx.write_json("recognition.json", result)
    ctx.write("predictions.csv", predictions_csv(Dataset(path), scored))
    if not ctx.settings.model:
        ctx.publish(model_file(ctx, path, ctx.settings.recognizer))
    section = recognition_section(result)
    if ctx.settings.stage == "all":  # where the data set has a section of its own
        return section
    tables = [*section.tables, *generate.unused_files(ctx, test)]
    return replace(section, tables=tables, figures=[*section.figures, partial(spectra_figure, path)])


def _result(scored: dict[str, Scored]) -> dict[str, Any]:
    (name, main), *others = scored.items()
    return {"recognizer": name, **main["scores"], "compared": {key: each["scores"] for key, each in others}}


def _recognizers(ctx: Context) -> list[RecognizerSettings]:
    """The chosen recogniser, and then those that it is compared with."""
    main = ctx.settings.recognizer
    others = [name for name in dict.fromkeys(main.compare) if name != main.name]
    return [main, *(replace(RECOGNIZERS[name], weights=main.weights) for name in others)]


def _score_ours(ctx: Context) -> dict[str, Scored]:
    """The saved model, or else the chosen recogniser and those that it is compared with, by name."""
    path = generate.dataset(ctx)
    if ctx.settings.model:
        return _score_saved(ctx, path, Path(ctx.settings.model))
    return {
        settings.name: _score_trained(ctx, path, settings, is_main=index == 0)
        for index, settings in enumerate(_recognizers(ctx))
    }


def _score_trained(ctx: Context, path: Path, settings: RecognizerSettings, is_main: bool) -> Scored:
    model = model_file(ctx, path, settings)

    def compute() -> Scored:
        from recognition.evaluation import Predictions
        from recognition.model import Recognizer

        trained = Recognizer.load(model)
        test, left_out = Dataset(path, split="test").unseen_by(trained)
        blocks = {name: x[test.rows] for name, x in features(ctx, path, settings).items()}
        return _scored(Predictions(test, trained.classes, trained.decide(blocks), left_out), is_main)

    return ctx.cache.entry("scores", _score_trained, model, path, ctx.device, is_main).value(compute)


def _score_saved(ctx: Context, path: Path, model: Path) -> dict[str, Scored]:
    def compute() -> dict[str, Scored]:
        from recognition.evaluation import predict

        saved = load_model(ctx, model)
        predictions = predict(saved, Dataset(path, split="test"), partial(ctx.progress, "Recognising"))
        return {saved.settings.name: _scored(predictions, is_main=True)}

    extractor = ctx.settings.recognizer.own_extractor()
    return ctx.cache.entry("scores", _score_saved, model, path, ctx.device, extractor).value(compute)


def _test_frames(ctx: Context, path: Path) -> Dataset:
    """The test frames, less those that a saved model learned from, so that rivals get the same ones."""
    test = Dataset(path, split="test")
    if ctx.settings.model and ctx.settings.rivals:
        from recognition.model import Recognizer

        test, _ = test.unseen_by(Recognizer.load(ctx.settings.model))
    return test


def _check_rival(name: str, has_iq: bool) -> None:
    from recognition.evaluation import reads_iq, require_classifier

    rival = load_object("rivals", name)
    if _is_trained(rival) or not callable(rival):
        require_classifier(f"the rival {name}", rival)
    require(
        has_iq or not reads_iq(rival), f"the rival {name} reads raw samples; generate with data.store_iq=true"
    )


def _is_trained(rival: object) -> bool:
    """Whether `rival` is a recogniser, rather than a function or a class that trains one."""
    return hasattr(rival, "probabilities") and not isinstance(rival, type)


def _score_rival(ctx: Context, name: str, test: Dataset) -> Scored:
    """A user's recogniser. It is not cached, since it may read files that we do not know of."""
    from recognition.evaluation import predict, require_classifier

    rival = load_object("rivals", name)
    if not _is_trained(rival):
        rival = rival(Dataset(test.path, split="train"), Dataset(test.path, split="validation"))
        require_classifier(f"what the rival {name} returns", rival)
    return _scored(predict(rival, test, partial(ctx.progress, f"Recognising ({name})")), is_main=False)


def _scored(predictions: Predictions, is_main: bool) -> Scored:
    from recognition.evaluation import rates, score

    return {
        "scores": score(predictions) if is_main else rates(predictions),
        "rows": predictions.frames.rows,
        "answers": [predictions.classes[index] for index in predictions.answers],
        "confidence": predictions.confidence,
    }
