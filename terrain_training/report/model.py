"""What a model file says of itself. No training library is loaded for this."""

from typing import Any

from terrain_classifier import Model

from ..dataset import speeds
from .markup import text_table

DEPLOY = "Can I deploy this?"
ANSWERS = {
    "unsafe": "No, not yet.",
    "unproven": "These recordings cannot tell.",
    "timid": "You can, but it will gain you little.",
    "limited": "Yes, within limits.",
    "ready": "Yes. Watch its first drives.",
}


def views_of(model: Model) -> dict[str, list[str]]:
    """The blocks of features that each voting member reads. In format 1, all read the same one."""
    chosen = model.header.get("views", {})
    return {name: list(chosen.get(name, model.blocks)) for name in model.voter.members}


def model_facts(model: Model) -> dict[str, Any]:
    """What `inspect --json` prints."""
    header = {key: value for key, value in model.header.items() if key != "former_ids"}
    return header | {"id": model.id, "modest": model.modest}


def describe_model(model: Model) -> str:
    lines = [
        f"verdict: {_verdict(model)}",
        f"id: {model.id}",
        f"trained on: {model.trained_on or 'no date is recorded'}",
        f"surfaces: {', '.join(model.labels)}{' (and idling in place)' if model.header['idling'] else ''}",
        f"windows: {model.window} samples at {model.rate:g} Hz, features: {', '.join(model.blocks)}",
        f"weights: {', '.join(f'{name} {weight:.2f}' for name, weight in model.weights.items())}",
        *_provenance(model),
    ]
    if model.all_ground_taught:
        lines.append("all ground is declared taught: on any other, expect it to be sure and wrong")
    for true, claims in (model.mistakes or {}).items():
        lines += [
            f"{true} is taken for {name} {share:.0%} of the time" for name, share in claims.items() if share >= 0.01
        ]
    if model.modest:
        lines.append(f"modest: {', '.join(model.modest)} (never sure, so the gait adapter stays cautious there)")
    if not model.speeds:
        return "\n".join([*lines, "speeds: not recorded, so the gait adapter caps none"])
    return "\n".join([*lines, "", text_table(speeds.TABLE_HEADER, speeds.table_rows(model.speeds, model.labels))])


def _verdict(model: Model) -> str:
    if model.verdict is None:
        return "none is recorded. `terrain evaluate --model` gives one"
    return f"{model.verdict}. {DEPLOY} {ANSWERS[model.verdict]}"


def _provenance(model: Model) -> list[str]:
    try:
        scores = model.header["scores"]
        figures = f"accuracy {scores['accuracy']:.3f}, macro-F1 {scores['macro_f1']:.3f}"
        return [
            f"scored on its own drives: {figures} (optimistic)" if scores["optimistic"] else f"held out: {figures}",
            f"recordings: {len(model.header['recordings'])}",
        ]
    except (KeyError, TypeError, ValueError):
        return ["no held-out scores are recorded"]
