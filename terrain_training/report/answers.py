"""Each verdict as an answer. `terrain inspect` shows these too, so no training library is loaded here."""

from terrain_classifier.model.file import VERDICTS

DEPLOY = "Can I deploy this?"
_FROM_WORST_TO_BEST = (
    "No, not yet.",
    "These recordings cannot tell.",
    "You can, but it will gain you little.",
    "Yes, within limits.",
    "Yes. Watch its first drives.",
)
ANSWERS = dict(zip(VERDICTS, _FROM_WORST_TO_BEST, strict=True))
