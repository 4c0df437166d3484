"""What a row found, and how figures are written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Result:
    measure: str
    ours: str
    baseline: str
    ratio: str
    target: str
    met: bool

    @property
    def verdict(self) -> str:
        return "met" if self.met else "MISSED"

    def __str__(self) -> str:
        return (
            f"ours {self.ours} | baseline {self.baseline} | ratio {self.ratio}"
            f" | target {self.target}: {self.verdict}"
        )


def number(value: float) -> str:
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def spread(values: Sequence[float], unit: str) -> str:
    """The median, and the range in brackets."""
    return f"{number(median(values))} {unit} ({number(min(values))} to {number(max(values))})"


def ratio(ours: Sequence[float], baseline: Sequence[float]) -> float:
    return median(ours) / median(baseline)


def times(factor: float) -> str:
    return f"{factor:.2f} \N{MULTIPLICATION SIGN}"


def at_most(factor: float) -> str:
    return f"at most {factor:g} \N{MULTIPLICATION SIGN}"


def losses(measure: str, ours: Sequence[int], method: str, baseline: Sequence[int]) -> Result:
    """A row that allows no lost query in any run."""
    return Result(
        measure,
        ours=f"{sum(ours):,} in {len(ours)} runs",
        baseline=f"{method}: {sum(baseline):,} in {len(baseline)} runs",
        ratio=times(sum(ours) / sum(baseline)) if any(baseline) else "none: the baseline lost 0",
        target="0",
        met=not any(ours),
    )
