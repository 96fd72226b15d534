"""docs/requirements.md says what the code does."""

from formats.ptx.requirement_table import TABLE
from tests.requirements.manual import PAGE, TABLES, updated


def test_the_page_is_up_to_date():
    page = PAGE.read_text()
    assert page == updated(page), "run: python -m tests.requirements.manual"


def test_the_page_has_every_row_and_rule():
    page = PAGE.read_text()
    assert all(table in page for table in TABLES.values())
    assert all(f"| {row.family} |" in page for row in TABLE)
