"""The metrics that the alerts, Grafana's dashboard and the manual name."""

import json
import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]

_OF_PROMETHEUS = {"up", "ALERTS"}
_KEYWORDS = {"and", "or", "unless", "offset"}
_LABELS_AND_RANGES = re.compile(r"\{.*?\}|\[.*?\]|\b(by|on) \(.*?\)")
_NOT_CALLED = re.compile(r"\b[A-Za-z_][\w:]*+(?!\s*\()")


def named_metrics():
    """Without those that a rule records."""
    (group,) = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"]
    panels = json.loads((ROOT / "deploy/grafana/dashboards/tamiz.json").read_text())["panels"]
    queries = [*group["rules"], *(target for panel in panels for target in panel["targets"])]
    bare = _LABELS_AND_RANGES.sub("", "\n, ".join(query["expr"] for query in queries))
    in_manual = re.findall(r"`(tamiz_\w+)", (ROOT / "docs/monitoring.md").read_text("utf-8"))
    recorded = {rule.get("record") for rule in group["rules"]}
    return {*_NOT_CALLED.findall(bare), *in_manual} - recorded - _KEYWORDS - _OF_PROMETHEUS


def served_metrics(exposition):
    """One with labels has only its TYPE line until it is first counted."""
    return set(re.findall(r"(?m)^(?:# TYPE )?(\w+)", exposition))
