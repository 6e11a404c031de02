"""`tabship serve`"""

from contextlib import AbstractContextManager
from pathlib import Path

from tabship.bundles.serving.server import serving
from tabship.bundles.site.index import open_site
from tabship.commands.settings import ServeSettings
from tabship.settings.declaration import command


@command(ServeSettings)
def serve(settings: ServeSettings) -> AbstractContextManager[str]:
    """Serve a site on this machine alone, for as long as the block lasts: `with serve("site") as url`."""
    open_site(Path(settings.site))
    return serving(Path(settings.site), settings.port)
