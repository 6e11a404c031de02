"""`tabship serve`"""

from contextlib import AbstractContextManager
from pathlib import Path

from tabship.bundles.serving.server import serving
from tabship.bundles.site.index import open_site
from tabship.commands.arguments import PathLike


def serve(site: PathLike, *, port: int = 8000) -> AbstractContextManager[str]:
    """Serve a site on this machine alone, for as long as the block lasts: `with serve("site") as url`."""
    open_site(Path(site))
    return serving(Path(site), port)
