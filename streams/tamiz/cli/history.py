"""`tamiz replay` and `tamiz dead`."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from tamiz.cli import options
from tamiz.cli.terminal import printable, progress
from tamiz.errors import SettingsError

_SHOWN_CHARACTERS = 100

Since = Annotated[str | None, typer.Option(metavar="TIME", help=f"From {options.TIME_HELP}")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to, and without, this time.")]


class Origin(StrEnum):
    TOPIC = "topic"
    ARCHIVE = "archive"


def replay(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    model: options.ConfiguredModel = None,
    since: Since = None,
    until: Until = None,
    origin: Annotated[Origin, typer.Option("--from", help="Where to read.")] = Origin.TOPIC,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the flags to this file.")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="Write the flags to this topic.")] = None,
    publish: Annotated[
        bool,
        typer.Option("--publish", help="Send the flags to the moderators, marked as replayed."),
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Score a period again, and report what is flagged differently."""
    from tamiz.cli.scoring import load_detector
    from tamiz.cli.times import period
    from tamiz.detect.registry import served_model
    from tamiz.services.replay import InArchive, OnTopics, Replay
    from tamiz.services.replay_output import deliver
    from tamiz.settings import load_settings
    from tamiz.tables.encoding import to_json

    flags = {"kafka.bootstrap_servers": bootstrap_servers, "worker.model": model}
    settings, asked = load_settings(config, flags), period(since, until)
    if topic in dict(settings.topics).values():
        raise SettingsError(
            f"{topic} is one of tamiz's own topics. Name another, or use --publish for the flags'."
        )
    topics = [*filter(None, [topic]), *[settings.topics.flags] * publish]
    past = InArchive(settings) if origin is Origin.ARCHIVE else OnTopics(settings)
    replaying = Replay(past, load_detector(served_model(settings)), asked)
    with progress("Replaying") as show:
        deliver(replaying.flags(show), settings, topics, output)
    report = replaying.report()
    lines = [to_json(report).decode()] if as_json else _described(report, [*topics, output])
    print(*lines, sep="\n")


def _described(report: dict[str, Any], destinations: list[Any]) -> Iterator[str]:
    span = f"from {report['since'] or 'the start'} to {report['until'] or 'now'}"
    counts = f"{report['scored']:,} messages {span}, and flagged {report['flagged']:,}"
    yield f"{report['model']} scored {counts}."
    for reason, count in report["skipped"].items():
        yield f"  {count:,} skipped ({reason})"
    for name, when in (("newly_flagged", "now"), ("no_longer_flagged", "then")):
        difference = report[name]
        note = f" (the highest scores {when})" if difference["count"] else ""
        yield f"\n{name.replace('_', ' ').capitalize()}: {difference['count']:,}{note}"
        for example in difference["examples"]:
            line = f"  {example['score']:.2f}  {example['id']}  {example['text']}"
            yield printable(line[:_SHOWN_CHARACTERS] + "…" * (len(line) > _SHOWN_CHARACTERS))
    if report["missing"]:
        yield "\nPart of the period is no longer there:"
    for gap in report["missing"]:
        limits = " and ".join(f"{side} {gap[side]}" for side in ("after", "before") if gap[side])
        yield f"  {gap['topic']}, partition {gap['partition']}: {limits or 'all that it had'}"
    written = " and ".join(map(str, filter(None, destinations)))
    yield (
        f"\nThe flags went to {written}."
        if written
        else "\nTo keep the flags, add --output, --topic or --publish."
    )


def dead(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    since: Since = None,
    until: Until = None,
    containing: Annotated[
        str,
        typer.Option("--match", metavar="TEXT", help="Only those whose origin or reason has this."),
    ] = "",
    resend: Annotated[
        bool, typer.Option("--resend", help="Send again those that today's settings can read.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """List the messages that could not be read or scored, or send them again."""
    from tamiz.cli.times import period
    from tamiz.ops import dead as dead_letters
    from tamiz.settings import load_settings
    from tamiz.tables.encoding import to_json

    settings = load_settings(config, {"kafka.bootstrap_servers": bootstrap_servers})
    letters = dead_letters.letters(settings, period(since, until), containing)
    if resend:
        outcomes = {dead_letters.RESENT: 0} | dead_letters.resend(settings, letters)
        lines = (f"{count:,} {outcome}" for outcome, count in outcomes.items())
        print(to_json(outcomes).decode() if as_json else "\n".join(lines))
        return
    summaries = sorted((letter.summary() for letter in letters), key=lambda summary: summary["at"])
    for summary in summaries:
        plain = f"{summary['at'][:19]}Z  {summary['origin']}  {summary['reason']}"
        print(to_json(summary).decode() if as_json else printable(plain))
    if not as_json:
        hint = " Once the cause is mended, add --resend." if summaries else ""
        print(f"{len(summaries):,} dead letter{'s' * (len(summaries) != 1)}.{hint}")
