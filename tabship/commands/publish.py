"""`tabship publish`"""

from pathlib import Path

from tabship.bundles.check.browsers import BROWSERS
from tabship.bundles.check.gate import BrowserGate
from tabship.bundles.publish.deployment import Deployed, Deployment
from tabship.bundles.publish.file_placement import require_room
from tabship.bundles.publish.files import File, Files, site_files, some_of
from tabship.bundles.publish.gate_status import clearance
from tabship.bundles.publish.hub import Head, Hub, Repository, find_token
from tabship.bundles.publish.hub_errors import LOG_IN
from tabship.bundles.publish.repository_update import Changes
from tabship.bundles.publish.wait_for_host import wait_until_served
from tabship.bundles.serving.location import open_location
from tabship.bundles.site.index import VERDICTS_NAME, Site, open_site
from tabship.commands.settings import PublishSettings
from tabship.core.documents import Document
from tabship.core.errors import InputError
from tabship.core.output import LEDGER_NAME, Ledger
from tabship.core.progress import Progress
from tabship.exporter.families.registry import family_named
from tabship.parity.gate import run_gate
from tabship.parity.verdicts.verdict import Report
from tabship.settings.declaration import command


class Publication(Document):
    format: str = "tabship-publication"
    version: int = 1
    passed: bool
    """False if the upload could not be verified. A refusal or a failed upload raises InputError."""
    dry_run: bool
    space: Changes
    model_repo: Changes | None
    page_url: str | None
    """The page itself, without the Hub's frame around it."""
    problems: list[str]
    check: Report | None


@command(PublishSettings)
def publish(settings: PublishSettings) -> Publication:
    """Upload a gated site to a static Space. The folder is only read. The browser's settings are for `verify`."""
    folder, space, progress = Path(settings.site), settings.space, settings.progress
    private, force, dry_run, verify = settings.private, settings.force, settings.dry_run, settings.verify
    target = Repository("space", space)
    store = None if settings.model_repo is None else Repository("model", settings.model_repo)
    if not 0 <= settings.wait < 10**6:
        raise InputError(f"--wait is {settings.wait}. Give a number of seconds, from 0 to under a million.")
    settings.require_labels(False, "Give it to `build` or `check`, before publishing.")
    if private and store:
        raise InputError(
            "--private was given, but the page can load only from a public model repository, which would expose the "
            "weights. Leave out --model-repo, or --private if the weights may be public."
        )
    index, files = open_site(folder), site_files(folder)
    if index.gateway:
        raise InputError(
            f"{folder} has a gateway, which a Space cannot run. Deploy it to Cloudflare Pages, or bundle it again "
            "without --gateway."
        )
    cleared = clearance(folder, index, files)
    if not force:
        cleared.require(folder)
    if cleared.objections:
        progress.warn(f"--force publishes it although {'; '.join(cleared.objections)}.")
        files[VERDICTS_NAME] = File.of_text(cleared.record.to_json())
    require_room(index, files, has_model_repo=store is not None, progress=progress)
    _name_additions(folder, files, progress)
    for name in settings.browsers if verify and not dry_run else ():
        BROWSERS[name].find_program()

    token = find_token()
    if not token and not dry_run:
        raise InputError(f"There is no Hub token. {LOG_IN}")
    if not token:
        progress.warn("There is no Hub token, so the Hub was not asked. This is the plan for a first publication.")
    hub = Hub(token, progress)
    look_up = hub.head if token else Head
    head, model_head = look_up(target), look_up(store) if store else None
    if verify and (private or head.visibility not in ("public", "protected")):
        raise InputError(f"--verify opens the page as a visitor, who cannot see the private {space}. Leave it out.")
    deployed = Deployment(hub, index, files, cleared, private, force, progress).run(head, model_head, dry_run)

    verified = verify and not dry_run
    problems, report = _verify(deployed, index, settings) if verified else ([], None)
    return Publication(
        passed=not problems and (report is None or report.passed),
        dry_run=dry_run,
        space=deployed.space,
        model_repo=deployed.model_repo,
        page_url=deployed.page_url,
        problems=problems,
        check=report,
    )


def _name_additions(folder: Path, files: Files, progress: Progress) -> None:
    if (folder / LEDGER_NAME).is_file():
        written = set(Ledger.read(folder / LEDGER_NAME).files)
        if added := [path for path in files if path not in written]:
            progress.warn(f"The site holds files that tabship did not write, and they go too: {some_of(added)}.")


def _verify(deployed: Deployed, site: Site, settings: PublishSettings) -> tuple[list[str], Report | None]:
    if deployed.page_url is None:
        return ["The Hub did not say where the Space is served. Run `tabship check` on its address."], None
    url = f"{deployed.page_url.rstrip('/')}/"
    settings.progress.note(f"Waiting for {url} to serve commit {deployed.space.commit}")
    try:
        if fault := wait_until_served(url, site, deployed.files, settings.wait):
            return [fault], None
        with open_location(url) as opened:
            return [], run_gate(BrowserGate(opened, family_named, settings, settings.progress))
    except InputError as error:
        # The commit stands, and the caller must still learn of it.
        return [str(error)], None
