"""Small lexicons for the reader, diff and pin tests."""

import copy
import json
import subprocess

from click.testing import CliRunner

from atcontract.cli import main

STRING = {"type": "string"}
INTEGER = {"type": "integer"}


def document(nsid="com.example.thing", **defs):
    return {"lexicon": 1, "id": nsid, "defs": defs}


def obj(required=(), nullable=(), **properties):
    lists = {"required": list(required), "nullable": list(nullable)}
    return {"type": "object", "properties": properties, **lists}


def ref(target):
    return {"type": "ref", "ref": target}


def union(*refs, closed=False):
    return {"type": "union", "refs": list(refs), "closed": closed}


def body(schema):
    return {"encoding": "application/json", "schema": schema}


def save(folder, *documents):
    folder.mkdir(parents=True, exist_ok=True)
    for each in documents:
        (folder / f"{each['id']}.json").write_text(json.dumps(each, indent=2), encoding="utf-8")
    return folder


def shuffled(node, random):
    """The same JSON with every object and array in another order."""
    if isinstance(node, list):
        return [shuffled(item, random) for item in random.sample(node, len(node))]
    if isinstance(node, dict):
        return {key: shuffled(node[key], random) for key in random.sample(list(node), len(node))}
    return node


def places(node, path=()):
    """Every path into a JSON value, with what is there."""
    yield path, node
    if isinstance(node, dict | list):
        for step, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from places(child, (*path, step))


def edited(node, path, value):
    """A copy with `value` at `path`. An ellipsis deletes what is there."""
    holder = result = copy.deepcopy(node)
    for step in path[:-1]:
        holder = holder[step]
    if value is ...:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return result


def record(nsid="com.example.thing", required=(), **properties):
    return document(
        nsid, main={"type": "record", "key": "tid", "record": obj(required, **properties)}
    )


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def git(folder, *arguments):
    settings = ["user.name=test", "user.email=test@example.com", "commit.gpgSign=false"]
    settings += ["protocol.file.allow=always"]
    command = ["git", *(f for each in settings for f in ("-c", each)), *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit(folder):
    for command in (["init"], ["add", "."], ["commit", "--allow-empty", "-m", "Change"]):
        git(folder, *command)
    return folder
