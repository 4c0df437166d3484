import pytest

pytest.register_assert_rewrite("support", "machines")
