"""What several keys of this sheet use."""

IN_PLACE = (
    "The numbers are right, but the caller's array is overwritten on the way. `{0}=` writes into "
    "the array that you were handed, where `{0}` makes a new one."
)
