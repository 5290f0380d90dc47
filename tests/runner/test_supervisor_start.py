"""What every attempt pays before its program starts."""

import py_compile

from repromatrix.guest import supervisor
from rigs.user_folder import PYTHON


def test_a_python_like_ours_need_not_compile_the_supervisor(user, index):
    py_compile.compile(supervisor.__file__)
    code = """
        import os
        from importlib.machinery import SourceFileLoader

        path = os.environ["REPROMATRIX_ATTEMPT"] + "/guest/supervisor.py"
        loader = SourceFileLoader("supervisor", path)
        loader.source_to_code = None
        assert "main" in loader.get_code("supervisor").co_names
        """
    user.study(code, {"python": PYTHON})
    result = user.one()
    assert result.outcome == "pass", result.reason
