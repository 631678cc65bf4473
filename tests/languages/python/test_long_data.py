import ast

import pytest

from patchseal.languages.python.syntax import parse

AFTER = "\ndef after():\n    return 1\n"


@pytest.mark.parametrize(
    ("form", "item"),
    [
        ("[{}]", "{0},"),
        ("(\n{})", "    -{0}.5e-3,\n"),
        ("[\n{}]", "    ({0}, 'row {0}'),\r\n"),
        ("{{{}}}", '"key {0}": [{0}, None], '),
        ('"""{}"""', "{0},\n"),
    ],
)
def test_a_long_table_is_read_in_part_and_any_change_to_it_shows(form, item):
    source = f"DATA = {form.format(''.join(map(item.format, range(30_000))))}{AFTER}"
    tree, edited = (parse(text.encode()) for text in (source, source.replace("20000", "20002")))
    assert len(list(ast.walk(tree))) < 10_000
    assert tree.body[1].lineno == source.count("\n") - 1
    assert ast.dump(tree) != ast.dump(edited)


def test_a_number_too_long_to_print_is_shortened_and_any_change_to_it_shows():
    trees = [parse(f"PRIME = 0x{'f' * 5000}{last}".encode()) for last in "117"]
    assert ast.unparse(trees[0]) == ast.unparse(trees[1]) != ast.unparse(trees[2])


def test_code_among_the_data_is_kept():
    half = "12345, " * 10_000
    tree = parse(f"DATA = [{half}compute(), {half}]".encode())
    assert [node.func.id for node in ast.walk(tree) if isinstance(node, ast.Call)] == ["compute"]
