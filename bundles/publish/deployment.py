"""Sending a cleared site to a Space, and its weights to a model repository."""

from dataclasses import dataclass

from tabship.bundles.publish.cards import model_card, space_card
from tabship.bundles.publish.file_placement import space_files, weight_files
from tabship.bundles.publish.files import Files
from tabship.bundles.publish.gate_status import Clearance
from tabship.bundles.publish.hub import Head, Hub
from tabship.bundles.publish.repository_update import Changes, Published, Remote, Update
from tabship.bundles.site.index import Site
from tabship.core.errors import InputError
from tabship.core.progress import Progress

_COMMIT_TO_COME = "0" * 40


@dataclass(frozen=True)
class Deployed:
    space: Changes
    model_repo: Changes | None
    page_url: str | None
    files: Files
    """What the Space holds."""


@dataclass(frozen=True)
class Deployment:
    hub: Hub
    site: Site
    files: Files
    clearance: Clearance
    private: bool
    force: bool
    progress: Progress

    def run(self, space_head: Head, model_head: Head | None, dry_run: bool) -> Deployed:
        """Nothing is written until both repositories have been found fit."""
        self._require_fit(space_head, model_head)
        space = Remote.read(self.hub, space_head)
        model = Remote.read(self.hub, model_head) if model_head else None
        weights = self._weights_update(model) if model else None
        page = self._page_update(space, model_head, settled=bool(weights and not weights.is_needed))
        for update in filter(None, (weights, page)):
            update.warn(self.progress)
        if model_head and space_head.visibility != "public":
            self.progress.warn(
                f"The Space is not public, but anyone can download the weights in {model_head.repository}."
            )
        if dry_run:
            planned = self._changes(weights) if weights else None
            return Deployed(self._changes(page), planned, space_head.host, page.files)

        # Both are made before any upload, so that a token which may not make one fails at once.
        space = self._existing(space, self.private)
        # An organization's rules may have given the Space another visibility than was asked for.
        self._require_fit(space.head, model_head)
        model = self._existing(model, private=False) if model else None
        self._require_fit(space.head, model.head if model else None)
        summary = f"Publish with tabship {self.site.tabship_version}"
        # The weights go first, so that the live page never names files that have not arrived.
        weights = self._weights_update(model) if model else None
        stored = weights.apply(self.hub, summary, self.progress) if weights else None
        page = self._page_update(space, stored, settled=True)
        served = page.apply(self.hub, summary, self.progress)
        model_changes = self._changes(weights, model_head, stored) if weights else None
        return Deployed(self._changes(page, space_head, served), model_changes, served.host, page.files)

    def _existing(self, remote: Remote, private: bool) -> Remote:
        if remote.head.commit:
            return remote
        repository = remote.head.repository
        is_fresh, head = self.hub.create(repository, private), self.hub.head(repository)
        if head.commit is None:
            raise InputError(
                f"The Hub has {repository}, but hides it from this token. Choose another {repository.flag}."
            )
        # A fresh repository holds nothing but the Hub's own samples.
        return Remote(head, Published(), "", has_starter_page=True) if is_fresh else Remote.read(self.hub, head)

    def _weights_update(self, model: Remote) -> Update:
        card = model_card(self.site, self.clearance, model.head.repository.id)
        return self._permitted(Update(model, weight_files(self.site, self.files), card))

    def _page_update(self, space: Remote, model: Head | None, settled: bool) -> Update:
        """`settled` says that `model` is the commit which holds the weights."""
        commit = model.commit if model and settled else _COMMIT_TO_COME
        weights_url = f"{self.hub.page_of(model.repository)}/resolve/{commit}" if model else None
        files = space_files(self.site, self.files, self.hub.endpoint, weights_url)
        card = space_card(self.site, self.clearance, model.repository.id if model else None)
        return self._permitted(Update(space, files, card))

    def _permitted(self, update: Update) -> Update:
        if not self.force:
            update.require_own_files()
        return update

    def _changes(self, update: Update, before: Head | None = None, after: Head | None = None) -> Changes:
        created = (before or update.head).commit is None
        return update.changes(self.hub.page_of(update.head.repository), created, after.commit if after else None)

    def _require_fit(self, space: Head, model: Head | None) -> None:
        name = space.repository.id
        if space.sdk not in (None, "static"):
            raise InputError(f"{name} is a {space.sdk} Space, which publishing would end. Choose another --space.")
        if self.private and space.commit and space.visibility != "private":
            if space.visibility is None:
                raise InputError(
                    f"--private was given, but the Hub does not say whether {name} is private or only protected, with "
                    "a public page. Look in its settings, and leave out --private if it is as you want it."
                )
            raise InputError(
                f"--private was given, but {name} is {space.visibility}, so anyone can open its page and download its "
                "weights. Make it private in its settings first."
            )
        if model and (model.visibility != "public" or model.gated):
            raise InputError(
                f"--model-repo {model.repository.id} is {'gated' if model.gated else model.visibility}, and the page "
                "holds no token to load from it. Make it public, choose another, or keep the weights in the Space."
            )
        if model and model.commit is None and space.visibility != "public":
            raise InputError(
                f"{name} is not public, but the page can load only from a public model repository, which would expose "
                f"the weights. Leave out --model-repo, or create {model.repository.id} as public yourself."
            )
