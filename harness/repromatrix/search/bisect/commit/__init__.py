"""Go on from two releases to the commit between them."""
