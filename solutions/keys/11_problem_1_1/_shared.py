"""What several keys of this sheet use."""

D = 512
F = 2048
ATTENTION = 4 * (D * D + D)
FFN = 2 * D * F + F + D
NORMS = 4 * D
NEW_FFN = 2 * FFN - D
OLD = ATTENTION + FFN + NORMS
NEW = ATTENTION + NEW_FFN + NORMS
