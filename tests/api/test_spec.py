import re
import subprocess
import sys
from pathlib import Path


def test_schemathesis_finds_no_fault(api):
    program = Path(sys.executable).with_name("schemathesis")
    Path("schemathesis.toml").write_text(
        "[checks.negative_data_rejection]\nexpected-statuses = [400, 413]\n"
    )
    run = subprocess.run(
        [
            *(program, "run", f"{api.url}/openapi.json", "--max-examples=15", "--seed=1"),
            *("--generation-database=none", f"--header=Authorization: Bearer {api.key}"),
            # No schema can say all that is refused, such as a language or a text with no id.
            *("--checks=all", "--exclude-checks=positive_data_acceptance"),
        ],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout
    assert re.search(r"Tested: 5\b", run.stdout), run.stdout


def test_each_example_in_the_spec_is_answered(api):
    spec = api.http.get("/openapi.json").json()
    for path, methods in spec["paths"].items():
        schema = methods["post"]["requestBody"]["content"]["application/json"]["schema"]
        name = schema.get("anyOf", [schema])[0]["$ref"].rpartition("/")[2]
        (example,) = spec["components"]["schemas"][name]["examples"]
        assert api.ok(path, example)


def test_the_docs_page_loads_nothing_from_elsewhere(bare_api):
    page = bare_api.http.get("/", follow_redirects=True).text
    wanted = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", page)
    assert len(wanted) == 4
    assert all(re.match(r"/\w", url) and bare_api.http.get(url).is_success for url in wanted)
    assert '"validatorUrl": null' in page
