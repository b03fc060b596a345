"""Each statistic of a report as a plain function on lists, arrays or the columns of a data frame."""

from yoked.analysis.stats.agreement import kappa, rank_correlation
from yoked.analysis.stats.asymmetries import Asymmetry, asymmetry
from yoked.analysis.stats.estimates import Estimate
from yoked.analysis.stats.first_order import Detection, accuracy, detection, mean, median
from yoked.analysis.stats.global_estimates import GlobalSlopes, Slope, global_slopes
from yoked.analysis.stats.hierarchical import HierarchicalMRatio, hierarchical_m_ratio
from yoked.analysis.stats.meta_d_fit import MetaDFit, fit_meta_d
from yoked.analysis.stats.probability import Calibration, calibration
from yoked.analysis.stats.psychometrics import Psychometric, psychometric
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.routing import Routing, routing
from yoked.analysis.stats.second_order import MetaD, auroc2, meta_d

__all__ = [
    "Asymmetry",
    "Calibration",
    "Detection",
    "Estimate",
    "GlobalSlopes",
    "HierarchicalMRatio",
    "MetaD",
    "MetaDFit",
    "Psychometric",
    "Reason",
    "Routing",
    "Slope",
    "accuracy",
    "asymmetry",
    "auroc2",
    "calibration",
    "detection",
    "fit_meta_d",
    "global_slopes",
    "hierarchical_m_ratio",
    "kappa",
    "mean",
    "median",
    "meta_d",
    "psychometric",
    "rank_correlation",
    "routing",
]
