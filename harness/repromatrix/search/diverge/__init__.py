"""Find the line at which the numbers of two runs part, or at which a NaN is made."""
