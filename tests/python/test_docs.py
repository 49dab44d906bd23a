import pytest
from snippets import PAGES, run_page


@pytest.mark.parametrize("page", PAGES)
def test_the_python_blocks_run(page, in_checkout):
    if run_page(page, without="torch") == 0:
        assert page == "README.md"
        pytest.skip("it has no Python")
