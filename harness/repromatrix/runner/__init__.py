"""Plan, attempt, verdict: the one way in which a run or a search gets a result."""
