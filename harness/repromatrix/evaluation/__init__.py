"""`evaluate(job)`: the one way in which a run, a bisection or a blame gets a result."""
