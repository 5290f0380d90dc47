"""Play a few moves of 2048 with LazyZero, and count its search's visits to illegal moves."""

import torch_trainer

collector = torch_trainer.load("2048_tiny.yaml").collector
search = collector.evaluator
for _ in range(4):
    legal = search.env.get_legal_actions().bool().clone()
    collector.collect()
    # Without an illegal move on some board, a count of zero would show nothing.
    print("illegal moves on offer:", int((~legal).sum()))
    print(f"metric: illegal_visits={int(search.visit_counts[~legal].sum())}")
