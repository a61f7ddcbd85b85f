"""Runs the examples of docs/pin.md."""

import re
import shlex

from tests.index_server import sdist
from tests.pinned import NAME, found, history, project
from tests.registry_server import loopback_only, registry
from tests.trees import ROOT, write

__all__ = ["history", "loopback_only", "registry"]


def test_the_examples(cli, tmp_path, history, registry, index):
    page = (ROOT / "docs/pin.md").read_text("utf-8").replace("#40871", "#101")
    hashes = dict.fromkeys(re.findall(r"[0-9a-f]{40}", page))
    for shown, ours in zip(hashes, (history.fix, history.head), strict=True):
        page = page.replace(shown, ours)
    (_, configuration), (_, commands), _ = re.findall(r"(?s)```(\w+)\n(.*?)```", page)
    registry.tags = [f"nightly-{history.fix}", f"nightly-{history.head}"]
    registry.tags.append(f"nightly-rocm101-{history.later}")
    index.publish("vllm-0.28.0.tar.gz", sdist("0.28.0", {}))

    def files(release, commit):
        image = f"{NAME}:nightly-{commit}"
        return {
            "requirements.txt": f"vllm=={release}\n",
            "Dockerfile": f"ARG STABLE=v{release}\nFROM {image}\n",
            "docs/install/rocm.md": f"Pull `{image}`.\n",
            "models.yaml": f"dsv4-fp8: {image}\nkimi: {NAME}:nightly-{history.fix}\n",
            "CHANGELOG.md": f"- Use nightly-{history.head}.\n",
        }

    write(tmp_path, {"pyproject.toml": configuration} | files("0.27.1", history.fix))
    for command in commands.replace("../vllm", shlex.quote(str(history.path))).splitlines():
        _, *args = shlex.split(command, comments=True)
        result = cli(*args, *["--registry", registry.url] * ("show" not in args))
        assert result.status == 0, (command, result)

    assert result.out == "0 problems in 2 pins.\n"
    expected = files("0.28.0", history.head)
    assert {name: (tmp_path / name).read_text() for name in expected} == expected


def test_the_example_of_a_copy(cli, tmp_path):
    page = (ROOT / "docs/pin.md").read_text("utf-8")
    (text,) = re.findall(r"(?s)```dockerfile\n(.*?)```", page)
    project(
        tmp_path, {"Dockerfile": text}, {"release": "0.28.0"}, release={"files": ["Dockerfile"]}
    )

    result = cli("pin", "set", "release", "0.30.0", "--offline", "--format=json")

    assert (tmp_path / "Dockerfile").read_text() == text.replace("0.28.0", "0.30.0", 1)
    assert found(result, "review")[1:] == [("Dockerfile", 2, "left"), ("Dockerfile", 3, "left")]
