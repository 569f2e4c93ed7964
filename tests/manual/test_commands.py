"""Every command in the manual is one that its program takes. test_examples.py runs some."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from manual_pages import ROOT, mentioned_commands, shell_commands, text_of
from tamiz.cli.main import app

TAMIZ = typer.main.get_command(app)
SHOWN, MENTIONED = shell_commands(), mentioned_commands()


def arguments_of(program, commands):
    """Also where it runs in a container, whose service `init` is tamiz."""
    for _, words in commands:
        if program == "tamiz" and words[:5] == ["docker", "compose", "run", "--rm", "init"]:
            yield words[5:]
        elif Path(words[0]).name == program:
            yield words[1:]


def resolved(words):
    command = TAMIZ
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@pytest.mark.parametrize("words", list(arguments_of("tamiz", SHOWN)), ids=" ".join)
def test_tamiz_takes_each_example(words):
    command, arguments = resolved(words)
    assert command.make_context(command.name, arguments).args == []


def test_each_option_in_the_text_is_its_commands():
    unknown = []
    for words in arguments_of("tamiz", MENTIONED):
        command, arguments = resolved(words)
        known = {name for parameter in command.params for name in parameter.opts} | {"--help"}
        unknown += [words for word in arguments if word.startswith("--") and word not in known]
    assert unknown == []


def test_every_command_is_in_the_manual():
    named = {words[0] for words in arguments_of("tamiz", SHOWN + MENTIONED)}
    assert TAMIZ.commands.keys() - named == set()


def test_make_has_each_target():
    named = {words[0] for words in arguments_of("make", SHOWN + MENTIONED)}
    assert {"demo", "test"} <= named <= set(re.findall(r"(?m)^(\w+):", text_of("Makefile")))


def test_pip_takes_each_command():
    commands = list(arguments_of("pip", SHOWN + MENTIONED))
    assert commands
    for arguments in commands:  # It checks the options before --help, and installs nothing.
        run = subprocess.run(
            [sys.executable, "-m", "pip", *arguments, "--help"], capture_output=True
        )
        assert (run.returncode, run.stderr) == (0, b"")


def test_the_files_of_ours_that_commands_name_exist():
    named = {
        word for _, words in SHOWN for word in words if word.startswith(("deploy/", "requirements"))
    }
    assert {word for word in named if any(ROOT.glob(word))} == named != set()
