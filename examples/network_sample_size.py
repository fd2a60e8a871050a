"""How many rows does a small network need? The base of one logarithm changes it by millions.

The network reads 15 × 15 pixels through 12 threshold units. The counting proof of its VC bound
needs base 2, so the figure with a natural logarithm, though often quoted, is not proved.
"""

from mdlcode import bounds

N_INPUTS, N_UNITS, EPSILON = 225, 12, 0.1

print(f"Rows for an error of at most {EPSILON}, with probability 0.95:")
for base, formula in ("base 2", bounds.network_vc), ("natural log", bounds.network_vc_ln):
    dimension = int(formula(N_INPUTS, N_UNITS))  # a VC dimension is an integer
    print(f"  {base:12} VC ≤ {dimension:,}  m = {bounds.blumer_sample_size(dimension, EPSILON):,}")
