"""What each preset trains: the members, what they read, and how they are weighed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

# Fine detail of the vibration tells wheels and trotting feet most. The shape of a stride carries from one gait to
# another. No one kind wins on every robot, so most members have two candidates, and training keeps the better.
VIBRATION = ("spectral", "coupling", "strided_filters")
SHAPE = ("quantiles", "magnitudes")
# The least and the most weight of a member.
WEIGHT_BOUNDS = (0.04, 0.6)


@dataclass(frozen=True)
class Candidate:
    """One way to train a member: what it reads of which blocks' views."""

    blocks: tuple[str, ...]
    discriminants: float = 1.0
    """The weight of each view's discriminants against its components; 0 leaves them out."""
    components: int = 0
    balance: float = 0.0
    """0 counts windows equally, and 1 surfaces."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Where they differ from the member's."""


@dataclass(frozen=True)
class Member:
    candidates: tuple[Candidate, ...]
    """The simplest first. All members take the candidate at the same place, the model's kind, or their last."""
    prior: float
    """Its weight where the recordings do not say otherwise."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """For its library's estimator."""
    most_windows: int = 6000
    swarm: bool = False
    """Whether a particle swarm chooses an SVM's C and gamma."""


@dataclass(frozen=True)
class Preset:
    members: Mapping[str, Member]
    blocks_by_kind: tuple[tuple[str, ...], ...]
    """What a model of each kind computes. Each is a leading part of the first, so that no column moves."""
    shrinkage: Mapping[str, float] = field(default_factory=dict)
    """For each block that is projected, how far its discriminants are kept from fitting faint directions. Of any
    other block the members read every standardised feature."""
    overlapping: bool = True
    """Whether training windows overlap by half."""
    calibrated: bool = True
    """Whether each member's probabilities are calibrated before the vote."""
    inner_folds: int | None = None
    """None reuses the outer folds, so that two of them share each fit."""
    metric: Literal["macro", "weighted"] = "macro"
    guarded: bool = True
    """Whether GA-CG's weights keep to WEIGHT_BOUNDS, and move towards the priors where their gain may be noise."""
    most_windows: int = 16_000
    """That the views are fitted on."""

    @property
    def blocks(self) -> tuple[str, ...]:
        return self.blocks_by_kind[0]

    @property
    def candidates(self) -> list[tuple[str, Candidate]]:
        return [(name, candidate) for name, member in self.members.items() for candidate in member.candidates]

    def only(self, place: int) -> "Preset":
        """With only the candidate at this place in `candidates`."""
        name, candidate = self.candidates[place]
        member = replace(self.members[name], candidates=(candidate,))
        return replace(self, members={name: member}, blocks_by_kind=(candidate.blocks,))

    @property
    def strongest(self) -> str:
        return max(self.members, key=lambda name: self.members[name].prior)


DEFAULT = Preset(
    {
        "naive_bayes": Member((Candidate(SHAPE), Candidate(VIBRATION)), prior=0.05, settings={"var_smoothing": 1e-3}),
        "svm": Member(
            (
                Candidate(SHAPE, discriminants=0.2, components=80, settings={"C": 8.0}),
                Candidate(VIBRATION, discriminants=0.15, components=48, balance=0.5),
            ),
            prior=0.6,
            settings={"C": 3.0, "gamma": 0.5},
        ),
        "knn": Member(
            (Candidate(SHAPE, discriminants=0.4, components=24), Candidate(VIBRATION, components=12)),
            prior=0.1,
            settings={"n_neighbors": 11},
            most_windows=1500,
        ),
        # This member and XGBoost read vibration on every robot, so that no vote rests on shape alone.
        "decision_tree": Member(
            (Candidate(("spectral", "strided_filters"), components=2),),
            prior=0.04,
            settings={"max_depth": 7, "min_samples_leaf": 15},
        ),
        "random_forest": Member(
            (Candidate(SHAPE, components=12, balance=0.7), Candidate(VIBRATION)),
            prior=0.11,
            settings={"n_estimators": 30, "max_depth": 9, "min_samples_leaf": 2, "max_samples": 1500},
        ),
        "xgboost": Member(
            (Candidate(("spectral", "strided_filters"), components=12),),
            prior=0.1,
            settings={"n_estimators": 25, "learning_rate": 0.4, "max_depth": 4, "colsample_bytree": 0.3},
            most_windows=4000,
        ),
    },
    blocks_by_kind=(VIBRATION + SHAPE, VIBRATION),
    shrinkage=dict.fromkeys(VIBRATION, 0.03) | dict.fromkeys(SHAPE, 0.5),
)

_AS_PUBLISHED = Member((Candidate(("paper",)),), prior=1 / len(DEFAULT.members), most_windows=8000)
# Table 4 of the NHEL paper. Its results stand in the order of Tables 5, 6 and 7.
PAPER = Preset(
    {
        "naive_bayes": _AS_PUBLISHED,
        "svm": replace(_AS_PUBLISHED, swarm=True),
        "knn": replace(_AS_PUBLISHED, settings={"n_neighbors": 10}, most_windows=3000),
        "decision_tree": _AS_PUBLISHED,
        "random_forest": replace(_AS_PUBLISHED, settings={"n_estimators": 300}),
        "xgboost": replace(_AS_PUBLISHED, settings={"n_estimators": 150, "learning_rate": 0.025, "max_depth": 5}),
    },
    blocks_by_kind=(("paper",),),
    overlapping=False,
    calibrated=False,
    inner_folds=10,
    metric="weighted",
    guarded=False,
)

PRESETS = {"default": DEFAULT, "paper": PAPER}
