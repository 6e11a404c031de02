"""A licence in the form that the Hub accepts in front matter."""

import re

# From https://huggingface.co/docs/hub/repositories-licenses. The Hub rejects a commit that names any other.
_IDENTIFIERS = re.compile(
    r"apache-2\.0|mit|isc|zlib|unlicense|wtfpl|postgresql|ncsa|ms-pl|mpl-2\.0|afl-3\.0|artistic-2\.0|bsl-1\.0|osl-3\.0"
    r"|bsd(-2-clause|-3-clause(-clear)?)?|gpl(-[23]\.0)?|lgpl(-2\.1|-3\.0|-lr)?|agpl-3\.0|gfdl|epl-[12]\.0|ecl-2\.0"
    r"|cc|cc0-1\.0|cc-by-(2\.[05]|[34]\.0|sa-[34]\.0|nd-4\.0|nc-(sa-)?[234]\.0|nc-nd-[34]\.0)"
    r"|openrail(\+\+)?|(bigscience|creativeml|bigcode)-openrail-m|bigscience-bloom-rail-1\.0|llama2|gemma"
    r"|c-uda|cdla-(sharing-1|permissive-[12])\.0|odc-by|odbl|pddl|eupl-1\.1|etalab-2\.0|unknown|other"
)


def license_metadata(license: str | None) -> dict[str, str]:
    """A licence that the Hub has no identifier for, or several, is `other` with a name."""
    if not license:
        return {}
    name = license.strip().lower()
    slug = "-".join(re.findall(r"[a-z0-9.]+", name))[:96].strip("-.")
    if known := next(filter(_IDENTIFIERS.fullmatch, (name, slug)), None):
        return {"license": known}
    return {"license": "other", "license_name": slug or "custom"}
