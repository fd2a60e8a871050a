"""Generalisation bounds, sample sizes and mistake bounds, as plain functions of numbers."""

from mdlcode.bounds.betting import betting_bound
from mdlcode.bounds.capacity import (
    margin_bound,
    margin_vc,
    network_vc,
    network_vc_ln,
    polynomial_vc,
)
from mdlcode.bounds.losses import (
    balanced_binomial_bound,
    balanced_hoeffding_bound,
    balanced_kl_bound,
    cost_bound,
)
from mdlcode.bounds.mistakes import (
    find_s_bound,
    halving_bound,
    perceptron_bound,
    randomised_wm_bound,
    winnow_bound,
    wm_bound,
)
from mdlcode.bounds.nonuniform import (
    nonuniform_cost,
    srm_finite_epsilon,
    srm_finite_sample_size,
    srm_vc_epsilon,
    srm_vc_sample_size,
    subset_epsilon,
    weight,
)
from mdlcode.bounds.occam import (
    binomial_bound,
    compression_bound,
    consistent_bound,
    consistent_sample_size,
    hoeffding_bound,
    holdout_bound,
    kl_bound,
    mdl_bound,
    mdl_cutoff_bits,
    mdl_oracle_gap,
    mdl_sample_size,
)
from mdlcode.bounds.posterior import gibbs_bound, gibbs_posterior, pac_bayes_bound, vote_bound
from mdlcode.bounds.ranks import auc_lower_bound, recall_sample_size, wilks_rank
from mdlcode.bounds.solve import solve_for_m
from mdlcode.bounds.uniform import (
    agnostic_sample_size,
    blumer_sample_size,
    finite_epsilon,
    finite_sample_size,
    realisable_sample_size,
    vc_epsilon,
    vc_epsilon_classic,
    vc_sample_size,
)
from mdlcode.utils.validation import check_delta

__all__ = [
    "agnostic_sample_size",
    "auc_lower_bound",
    "balanced_binomial_bound",
    "balanced_hoeffding_bound",
    "balanced_kl_bound",
    "betting_bound",
    "binomial_bound",
    "blumer_sample_size",
    "check_delta",
    "compression_bound",
    "consistent_bound",
    "consistent_sample_size",
    "cost_bound",
    "find_s_bound",
    "finite_epsilon",
    "finite_sample_size",
    "gibbs_bound",
    "gibbs_posterior",
    "halving_bound",
    "hoeffding_bound",
    "holdout_bound",
    "kl_bound",
    "margin_bound",
    "margin_vc",
    "mdl_bound",
    "mdl_cutoff_bits",
    "mdl_oracle_gap",
    "mdl_sample_size",
    "network_vc",
    "network_vc_ln",
    "nonuniform_cost",
    "pac_bayes_bound",
    "perceptron_bound",
    "polynomial_vc",
    "randomised_wm_bound",
    "realisable_sample_size",
    "recall_sample_size",
    "solve_for_m",
    "srm_finite_epsilon",
    "srm_finite_sample_size",
    "srm_vc_epsilon",
    "srm_vc_sample_size",
    "subset_epsilon",
    "vc_epsilon",
    "vc_epsilon_classic",
    "vc_sample_size",
    "vote_bound",
    "weight",
    "wilks_rank",
    "winnow_bound",
    "wm_bound",
]
