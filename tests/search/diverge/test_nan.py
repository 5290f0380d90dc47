import math

import pytest

LIBRARY = """
    import numpy as np
    def mask(x): return np.where(x > 0, x, -np.inf)
    def softmax(x):
        shifted = np.exp(x - x.max())
        return shifted / shifted.sum()
    def unit(x): return _divide(x, np.abs(x).sum())
    def _divide(x, by): return x / by
    def spread(x): return _less(Box(_grow(x)).get())
    def score(x): return unit(x * 0).sum()
    def _grow(x): return np.exp(x * 1000)
    def _less(x): return x - x
    class Box:
        def __init__(self, x): self.x = x
        def get(self): return self.x
"""
PROGRAMS = {
    "past a mask and one that is cleaned": """
        best = float("inf")
        logits = np.where(x > 0, x, -np.inf)
        ratio = x / (x - 1)
        safe = np.where(np.isfinite(ratio), ratio, 0)
        for step in range(40):
            p = lib.softmax(logits) * safe
            scaled = np.log(p.sum() + 30 - step)  # here
            best = min(best, 1.0)
            losses.append(float(scaled))
        print(np.mean(losses), best)
    """,
    "where a mask spoils a result": """
        logits = np.where(x > 0, x, -np.inf)
        shifted = logits - 1
        loss = (np.array([0.0, 1, 0]) * shifted).sum()  # here
        print(loss + 1)
    """,
    "where a mask makes a result infinite": """
        logits = np.where(x > 0, x, -np.inf)
        loss = -logits.sum()  # here
        print(loss)
    """,
    "within an assertion": """
        assert np.isfinite(np.log(x)).all()  # here
    """,
    "past a library's mask": """
        logits = lib.mask(x)
        loss = (np.array([0.0, 1, 0]) * logits).sum()  # here
        print(loss)
    """,
    "from an overflow, through an object": """
        class Model:
            def step(self):
                self.big = np.exp(x * 1000)  # here
            def loss(self):
                return (self.big - self.big).sum()
        model = Model()
        model.step()
        loss = model.loss()
        if not np.isfinite(loss):
            raise ValueError("diverged")
    """,
    "into a file": """
        y = lib.unit(x * 0)  # here
        np.save("y.npy", y * 2)
    """,
    "on the way into a library": """
        np.save("y.npy", np.log(x))  # here
        print("saved", 1)
    """,
    "within what is printed": """
        print("mean", np.log(x).mean())  # here
    """,
    "through a boolean that is asserted": """
        def is_small(loss): return loss < 1
        loss = np.log(x).sum()  # here
        ok = is_small(loss) and len(x) == 3
        count = 1.5
        assert ok
    """,
    "through a boolean that is printed": """
        loss = np.log(x).sum()  # here
        print("converged:", bool(loss < 1), "in", 3.5)
    """,
    "through a test for it": """
        ok = np.isfinite(lib.unit(x * 0)).all()  # here
        count = 1.5
        assert ok
    """,
    "through a branch": """
        loss = np.log(x).sum()  # here
        if not np.allclose(loss, 0):
            print("wrong")
        count = 1.5
    """,
    "within what is compared": """
        assert lib.score(x) < 1  # here
    """,
}
HEAD = """
        import numpy as np, lib
        x, losses = np.array([-1.0, 1, 2]), []"""


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_names_the_line_that_makes_it(sides, name):
    sides.library(LIBRARY)
    answer = sides.nan(HEAD + PROGRAMS[name])
    assert (answer.differs, answer.first.line) == (True, sides.marked()), answer.summary
    assert answer.first.name == "(raised)" or not math.isfinite(answer.first.bad)
    if name == "into a file":
        assert [each.function for each in answer.traceback] == ["<module>", "unit", "_divide"]
    if name == "within what is compared":
        assert answer.traceback[-1].function == "_divide"
    if name.startswith("past a mask"):
        assert answer.first.visit == 33


def test_what_reaches_no_result_is_only_noted(sides):
    sides.library(LIBRARY)
    answer = sides.nan(f"""{HEAD}
        logits = np.where(x > 0, x, -np.inf)
        roots = np.sqrt(x)  # here
        ok = roots.sum() < 1
        ok = np.nansum(roots) < 1
        kept = np.where(roots > 0, roots, 0)
        print(roots[roots > 0].sum(), np.isnan(roots).sum())
        if len(roots) > 1:
            print(logits, np.nansum(roots), lib.softmax(logits), ok, kept, x.sum() < 0)
    """)
    assert (answer.differs, answer.first) == (False, None)
    assert answer.notes == [f"those made at p.py:{sides.marked()} were not seen to reach a result"]


def test_a_method_that_hands_one_back_is_not_its_maker(sides):
    sides.library(LIBRARY)
    answer = sides.nan(HEAD + "\n        y = lib.spread(x)\n        print(y)")
    assert [each.function for each in answer.traceback] == ["<module>", "spread", "_grow"]
