"""No flag and no key is overridden in silence."""

import shlex

import click
import pytest
from support import ROOT, YAML, cli, write

from mcsim.cli import commands
from mcsim.cli.flags import as_flag

PILOT = ROOT / "examples/pilot.csv"
SINGLE = [
    (name, option)
    for name, command in commands.commands.items()
    for option in command.params
    if isinstance(option, click.Option) and not (option.multiple or option.is_flag)
]


def test_every_flag_that_takes_one_value_refuses_two():
    assert len(SINGLE) > 50
    for name, option in SINGLE:
        first, second = getattr(option.type, "choices", "12")[:2]
        outcome = cli(name, "x", option.opts[0], first, f"{option.opts[-1]}={second}")
        assert outcome.exit_code == 2
        assert f"{option.opts[-1]} is given as '{first}" in outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("analyze x --column score=a --column score=b", "--column score is given as 'a' and"),
        ("predict c.yaml --set seed=1 --set seed=2", "--set seed is given as '1' and as '2'"),
        ("size --assume r1=0.5 --assume r1=0.6", "--assume r1 is given as"),
        ("size --cost reader=1,case=2,reader=3", "--cost reader is given as '1' and as '3'"),
        ("run c.yaml --figure --no-figure", "give --figure or --no-figure, not both"),
        ("show r.nc --fit --config", "give one"),
    ],
)
def test_contradictions_are_refused(arguments, message):
    write("c.yaml", YAML)
    outcome = cli(*arguments.split())
    assert outcome.exit_code == 2
    assert message in outcome.stderr


def test_the_same_value_twice_is_no_contradiction():
    twice = "--alpha 0.1 --alpha .10 --column score=score --column score=score --json --json"
    outcome = cli("analyze", PILOT, *twice.split())
    assert outcome.stdout == cli("analyze", PILOT, "--alpha", 0.1, "--json").stdout != ""


def test_a_suggested_command_replaces_what_it_would_repeat():
    typed = shlex.split("analyze t.csv --each=reader --column case=id --column score=a")
    settings = {"each": "modality", "columns": {"score": "b"}}
    assert as_flag(commands.commands["analyze"], typed, "", settings) == (
        "mcsim analyze t.csv --column case=id --each modality --column score=b"
    )
