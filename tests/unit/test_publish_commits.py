"""An update is divided into commits as the Hub advises, and no commit holds a mixture of two sites."""

from itertools import pairwise

import pytest

from support.publishing import bare_hub  # noqa: F401
from tabship import InputError
from tabship.bundles.publish.files import File
from tabship.bundles.publish.hub import Hub, Repository, find_token
from tabship.bundles.publish.readme import Card
from tabship.bundles.publish.repository_update import PUBLISHED_NAME, Remote, Update
from tabship.core.progress import SILENT

# ruff: noqa: F811

CARD = Card("Text", {}, {"sdk": "static"})
ENTRANCES = ("index.html", "site.json", "verdicts.json")


def site(version, shared=0, own=0):
    """`shared` files have the same names in every version."""
    paths = [*ENTRANCES, *(f"lib/{n}.js" for n in range(shared)), *(f"{version}/{n}.js" for n in range(own))]
    if own:
        paths.append(f"{version}/index.html")
    return {path: f"{path} of {version}".encode() for path in paths}


def send(files, kind="space"):
    client = Hub(find_token(), SILENT)
    remote = Remote.read(client, client.head(Repository(kind, "owner/page")))
    update = Update(remote, {path: File.of_bytes(content) for path, content in files.items()}, CARD)
    update.require_own_files()
    update.apply(client, "Publish", SILENT)


def history_of(repo, files):
    """The files after each new commit, and how many it changed."""
    known = len(repo.commits)
    send(files, repo.kind)
    states = list(repo.commits.values())[known - 1 :]
    sizes = [len({path for path, _ in a.items() ^ b.items()}) for a, b in pairwise(states)]
    return states[1:], sizes


@pytest.fixture
def space(bare_hub):
    return bare_hub.create("space", "owner/page", {"README.md": b""})


@pytest.mark.parametrize(("shared", "own", "sizes"), [(5, 5, [21]), (20, 150, [99, 53, 99, 78]), (120, 1, [2, 126, 2])])
def test_every_commit_serves_one_whole_site(shared, own, sizes, space):
    old, new = site("old", shared, own), site("new", shared, own)
    states, first_sizes = history_of(space, old)
    assert max(first_sizes) < 100
    assert all(files.items() >= old.items() for files in states if any(path in files for path in ENTRANCES))

    states, changed = history_of(space, new)
    assert changed == sizes
    for files in states:
        assert files.items() >= (new if "new/index.html" in files else old).items()
        assert ("old/index.html" in files) != ("new/index.html" in files)
    assert space.files.keys() == {*new, "README.md", PUBLISHED_NAME, ".gitattributes"}


@pytest.mark.parametrize("made", [1, 3])
def test_interrupted_update_leaves_no_file_without_an_owner(made, bare_hub, space):
    send(site("old", 20, 150))
    bare_hub.faults["commit"] += [*[None] * made, 500]
    with pytest.raises(InputError, match="500"):
        send(site("new", 20, 150))
    send(site("third", 20))
    assert space.files.keys() == {*site("third", 20), "README.md", PUBLISHED_NAME, ".gitattributes"}


def test_update_stops_when_someone_commits_between_its_steps(bare_hub, space):
    bare_hub.faults["commit"] += [None, lambda: space.commit({"index.html": b"Theirs"})]
    with pytest.raises(InputError, match="Someone else committed"):
        send(site("new", own=150))
    assert space.files["index.html"] == b"Theirs"


def test_file_and_folder_of_one_name_never_meet(space):
    send(site("old", own=110) | {"a": b"file", "b/c": b"inside"})
    states, _ = history_of(space, site("new", own=110) | {"a/c": b"inside", "b": b"file"})
    assert {frozenset(files.keys() & {"a", "a/c", "b", "b/c"}) for files in states} == {
        frozenset({"a", "b/c"}),
        frozenset({"a/c", "b"}),
    }


def test_model_repository_replaces_files_in_steps_since_pages_address_a_commit(bare_hub):
    repo = bare_hub.create("model", "owner/page")
    send(site("old", 150), "model")
    assert history_of(repo, site("new", 150))[1] == [56, 99]
