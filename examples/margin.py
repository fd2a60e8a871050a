"""Four certificates for one maximum-margin problem: two separated Gaussians in 50 dimensions.

The VC bound grows with the dimension. The other three depend on the margin, the number of
support vectors, or the code length of the rounded weights.
"""

import numpy as np

from mdlcode import srm

N_FEATURES = 50
rng = np.random.default_rng(0)


def draw_rows(m):
    labels = rng.random(m) < 0.5
    centres = np.where(labels, 0.7, -0.7)[:, None]
    return centres + rng.normal(size=(m, N_FEATURES)), labels


result = srm.margin_tower(*draw_rows(5_000))
for family, rows in result.families.items():
    best_class = min(rows, key=lambda row: row.objective)
    print(f"{family:12} {best_class.objective:.4f}  {best_class.name}")

new_rows, new_labels = draw_rows(50_000)
print(f"Chosen: {result.choice.name}, with an error of at most {result.bound:.4f}.")
print(f"Its error on new rows is {(result.predict(new_rows) != new_labels).mean():.4f}.")
print(*result.notes, sep="\n")
