"""No secret in the options or the tasks reaches any file of an eval or a sweep."""

import gzip
import json

import pytest

from rocket_agent.cli import main

SECRETS = {"header": "hdr7Qx2LmZ9vKp4T", "camel_case": "cml5Rw8NbY3cJd6F", "url": "url4Gh7VsX1eWq9B"}
URL = f"http://user:{SECRETS['url']}@127.0.0.1:1/v1"
OPTIONS = {"headers": json.dumps({"X-Gateway": SECRETS["header"]}), "accessToken": SECRETS["camel_case"]}


@pytest.mark.parametrize(
    "arguments",
    [[f"--set=localizer.url={URL}"], [f"--sweep=localizer.url={URL}", "--sweep=localizer.fails=false,true"]],
    ids=["eval", "sweep"],
)
def test_no_file_or_output_contains_a_secret(tmp_path, capfd, arguments):
    task_file, output_directory = tmp_path / "task.yaml", tmp_path / "output"
    step = {"interact": "approach", "target": f"the sign of {URL}"}
    task = {"description": f"See {URL}", "steps": {"walk": step}, "success": {"has": {"stick": 1}}}
    task_file.write_text(json.dumps(task))
    flags = [f"--set=localizer.{name}={value}" for name, value in OPTIONS.items()]
    flags += ["--localizer=support.eval_parts:SecretEchoLocalizer", "--stack=oracle", "--max-ticks=3"]
    with pytest.raises(SystemExit):
        main(["eval", str(task_file), *flags, *arguments, "--seeds=0", f"--out={output_directory}"])

    paths = [path for path in output_directory.rglob("*") if path.is_file()]
    assert {"checkpoints.sqlite", "replay.jsonl.gz", "episode.html"} <= {path.name for path in paths}
    assert any(b"Connecting with" in path.read_bytes() for path in paths)
    contents = {"output": "".join(capfd.readouterr()).encode(), "names": str(paths).encode()}
    for path in paths:
        contents[path] = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    leaks = [
        (source, kind)
        for source, content in contents.items()
        for kind, secret in SECRETS.items()
        if secret.lower().encode() in content.lower()
    ]
    assert leaks == []
