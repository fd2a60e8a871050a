"""McAllester's bound against the finite-class and VC bounds, for a conjunction with no errors.

All three describe conjunctions over 100 Boolean variables. The uniform bounds depend on the size of
the class. McAllester's depends on the length of one conjunction, so it is smaller for a short one.
"""

import math

from mdlcode import bounds

N_VARIABLES, N_ROWS = 100, 5_000
CLASS_SIZE = 3**N_VARIABLES + 1

print(f"Bounds on the true error after {N_ROWS:,} rows without a mistake")
print(f"  VC bound, d = {N_VARIABLES}:           {bounds.vc_epsilon(N_VARIABLES, N_ROWS):.4f}")
print(f"  finite class, any error rate: {bounds.finite_epsilon(CLASS_SIZE, N_ROWS):.4f}")
print(
    f"  finite class, no errors:      {bounds.consistent_bound(N_ROWS, math.log2(CLASS_SIZE)):.4f}"
)
print("  literals  bits  McAllester")
for n_literals in 1, 3, 10, 30, 100:
    # Each literal has a continuation bit and an index among 200. A stop bit ends the codeword.
    bits = n_literals * (1 + math.ceil(math.log2(2 * N_VARIABLES))) + 1
    print(f"  {n_literals:8}  {bits:4}  {bounds.consistent_bound(N_ROWS, bits):10.4f}")
