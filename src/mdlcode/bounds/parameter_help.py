"""What each parameter of a formula means, for the formula's `--help`."""

_DESCRIPTIONS = {
    "attribute_errors": "The number of feature values to flip for the disjunction to be exact.",
    "auc": "The sample AUC, with ties counted as one half.",
    "beta": "The factor applied to the weight of a wrong expert, in [0, 1).",
    "bits": "The codeword length of the hypothesis.",
    "concepts": "The labels of each concept, as in 110,011,000.",
    "counts": "The row count of each class.",
    "coverage": "The probability with which a new score must be covered.",
    "d": "An upper bound on the VC dimension.",
    "degree": "The total degree of the polynomials.",
    "delta": "The probability with which the bound may fail.",
    "deviation": "The Euclidean norm of the examples' shortfalls from the margin gamma.",
    "epsilon": "The target error, or gap between true and sample error.",
    "errors": "The error count on the rows.",
    "features": "The number of features.",
    "gamma": "The margin: the distance from the hyperplane to the nearest example.",
    "k": "The mistake count of the best expert.",
    "kind": "The class weights: basel, geometric, elias or uniform.",
    "kl": "The KL divergence of the posterior from the prior, in nats.",
    "lam": "The inverse temperature of the Gibbs posterior, in nats per error.",
    "lengths": "The codeword lengths in bits.",
    "losses": "The loss values, each in [0, 1].",
    "m": "The number of rows.",
    "margin_errors": "The number of rows that are misclassified or nearer than gamma.",
    "max_cost": "The largest possible cost of one row.",
    "max_work": "The limit on counted search steps.",
    "miss_rate": "One minus the target recall.",
    "n": "The index of the class in the union, counted from 1.",
    "negatives": "The row count of the negative class.",
    "objective": "A value of mdl_bound.",
    "positives": "The row count of the positive class.",
    "probs": "The probability of each symbol.",
    "r": "The maximum number of inputs of a unit.",
    "radius": "The largest Euclidean norm of an example.",
    "relevant": "The number of variables in the target disjunction.",
    "risk": "The sample error rate of the randomised classifier.",
    "rows": "The number of rows that the codeword names.",
    "s": "The number of threshold units.",
    "share": "The fraction of delta assigned to this margin.",
    "shares": "The weight of each class, summing to 1. The default is equal weights.",
    "size": "The number of hypotheses in the class.",
    "sum_sq_norms": "The sum of the rows' squared Euclidean norms.",
    "total_cost": "The sum of the rows' costs.",
    "used": "The number of features that the half-space uses.",
    "variables": "The number of Boolean variables.",
    "weights": "The row weight that goes with each loss value, in [0, 1].",
}
_OVERRIDES = {
    ("betting_bound", "counts"): "The row count of each loss value. The default is 1 each.",
    ("randomised_wm_bound", "n"): "The number of experts.",
    ("wm_bound", "n"): "The number of experts.",
}


def describe_parameter(formula_name: str, parameter: str) -> str:
    """Return one sentence about `parameter`, or "" if it has no description."""
    return _OVERRIDES.get((formula_name, parameter)) or _DESCRIPTIONS.get(parameter, "")
