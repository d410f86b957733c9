"""Minimum sample size for a prediction model (Riley et al., BMJ 2020;368:m441)."""

import math
from statistics import NormalDist

import numpy as np
from msgspec import Struct, field

from ..arrays import Z_95, expit
from ..formatting import format_count

ANTICIPATED_AUC = 0.8
SHRINKAGE = 0.9
MAX_OPTIMISM = 0.05
MARGIN_OF_ERROR = 0.05


class SampleSize(Struct, frozen=True):
    patient_count: int = field(name="patients")
    required_count: int = field(name="needed")
    parameter_count: int = field(name="parameters")
    max_parameters: int = field(name="supported_parameters")
    anticipated_auc: float = field(name="anticipated_auc")

    @property
    def is_sufficient(self) -> bool:
        return self.patient_count >= self.required_count

    @property
    def message(self) -> str:
        basis = (
            f"{self.patient_count:,}, where {self.required_count:,} are advised (Riley's criteria: "
            f"{format_count(self.parameter_count, 'parameter')}, anticipated AUC "
            f"{self.anticipated_auc:.2f})"
        )
        if self.is_sufficient:
            return f"There are enough patients: {basis}."
        if self.parameter_count <= self.max_parameters:
            return (
                f"There are few patients for estimating the average risk to within "
                f"{100 * MARGIN_OF_ERROR:.0f} points: {basis}. They are enough for this many "
                "predictors. Training can go ahead, but expect wide intervals."
            )
        supported = (
            f"supports about {format_count(self.max_parameters, 'parameter')}"
            if self.max_parameters
            else "is too small for even one parameter"
        )
        return (
            f"There are few patients for this many predictors: {basis}. This cohort {supported}. "
            "Training can go ahead, but expect wide intervals and a choice of predictors that "
            "could differ in another sample."
        )

    @property
    def advice(self) -> str:
        """The remedy for an insufficient sample."""
        if 0 < self.max_parameters < self.parameter_count:
            return "Remove predictors that you do not expect to matter, before looking at results."
        missing = format_count(self.required_count - self.patient_count, "more patient")
        return f"Add about {missing} if you can. Removing predictors would not make up for them."


def compute_riley_sizes(
    parameter_count: int, prevalence: float, r_squared: float
) -> tuple[int, int, int]:
    """Return the sample sizes for the shrinkage, optimism and mean-risk precision criteria."""

    def compute_size(shrinkage: float) -> int:
        return math.ceil(parameter_count / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage)))

    max_r_squared = 1 - math.exp(-2 * float(_compute_entropy(np.array(prevalence))))
    return (
        compute_size(SHRINKAGE),
        compute_size(r_squared / (r_squared + MAX_OPTIMISM * max_r_squared)),
        math.ceil((Z_95 / MARGIN_OF_ERROR) ** 2 * prevalence * (1 - prevalence)),
    )


def compute_cox_snell(auc: float, prevalence: float) -> float:
    """Return the Cox-Snell R² of a binormal score, by Gauss-Hermite quadrature."""
    separation = math.sqrt(2) * NormalDist().inv_cdf(auc)
    points, weights = np.polynomial.hermite_e.hermegauss(60)
    offset = math.log(prevalence / (1 - prevalence)) - separation**2 / 2
    residual_entropy = sum(
        prior
        * np.average(
            _compute_entropy(expit(offset + separation * (points + mean))), weights=weights
        )
        for prior, mean in [(1 - prevalence, 0), (prevalence, separation)]
    )
    return 1 - math.exp(-2 * float(_compute_entropy(np.array(prevalence)) - residual_entropy))


def _compute_entropy(risk: np.ndarray) -> np.ndarray:
    risk = np.clip(risk, 1e-15, 1 - 1e-15)
    return -risk * np.log(risk) - (1 - risk) * np.log(1 - risk)


def assess_sample_size(
    patient_count: int, prevalence: float, parameter_count: int, auc: float = ANTICIPATED_AUC
) -> SampleSize:
    sizes = compute_riley_sizes(parameter_count, prevalence, compute_cox_snell(auc, prevalence))
    max_parameters = patient_count * parameter_count // max(sizes[:2])
    return SampleSize(patient_count, max(sizes), parameter_count, max_parameters, auc)
