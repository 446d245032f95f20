import pytest
from typer.testing import CliRunner

from fairhear.cli import build_app


@pytest.mark.parametrize("command", ["score", "audit"])
def test_two_systems_are_for_compare(command):
    result = CliRunner().invoke(build_app(), [command, "t.csv", "--hyp", "a.csv", "--hyp", "b.csv"])
    assert result.exit_code == 2
    assert "compare" in result.output


def test_an_option_that_takes_one_value_is_not_given_two(write):
    strict = build_app()
    path = str(write("t.csv", "id,gold,out\na,go,go\n"))
    given = [
        "score",
        path,
        "--column",
        "text=gold",
        "--column",
        "hypothesis=out",
        "--where",
        "id = 'a'",
    ]
    assert CliRunner().invoke(strict, given).exit_code == 0
    result = CliRunner().invoke(strict, [*given, "--where=id <> 'b'"])
    assert result.exit_code == 2
    assert "AND" in result.output
