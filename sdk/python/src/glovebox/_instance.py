"""Finds the instance to call, as the CLI does."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ._errors import NoInstanceError

_DEFAULT_DATA = "/var/lib/glovebox"


@dataclass(frozen=True)
class Instance:
    url: str
    key: str = field(repr=False)
    local: bool = False
    """Whether the key came from admin.env."""

    def __post_init__(self) -> None:
        _check_url(self.url)
        if not all("!" <= character <= "~" for character in self.key):
            raise NoInstanceError("the key (GLOVEBOX_KEY) holds a space or a character that no key has; copy it again")


def find_instance(url: str | None = None, key: str | None = None) -> Instance:
    url = (url or os.environ.get("GLOVEBOX_URL", "")).strip().rstrip("/")
    key = (key or os.environ.get("GLOVEBOX_KEY", "")).strip()
    if url and key:
        return Instance(url, key)
    if not url:
        local = _read_admin_env()
        return Instance(local.url, key) if key else local
    _check_url(url)
    try:
        if (local := _read_admin_env()).url == url:
            return local
    except NoInstanceError:
        pass
    raise NoInstanceError(
        f"no key for {url}: set GLOVEBOX_KEY; a local instance's admin key goes only to that instance"
    )


def _read_admin_env() -> Instance:
    path = os.path.join(os.environ.get("GLOVEBOX_DATA") or _DEFAULT_DATA, "admin.env")
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            settings = dict(line.strip().partition("=")[::2] for line in file)
    except FileNotFoundError:
        raise NoInstanceError(
            f"no Glovebox instance found ({path} does not exist): start one with `make up` or `sudo glovebox up`, "
            "set GLOVEBOX_DATA to a running one's data folder, or set GLOVEBOX_URL and GLOVEBOX_KEY"
        ) from None
    except OSError as error:
        raise NoInstanceError(
            f"{path}: {error.strerror}; act as the user who started Glovebox, or set GLOVEBOX_URL and GLOVEBOX_KEY"
        ) from None
    url, key = settings.get("GLOVEBOX_URL"), settings.get("GLOVEBOX_KEY")
    if not url or not key:
        raise NoInstanceError(f"{path} lacks GLOVEBOX_URL or GLOVEBOX_KEY; restart `glovebox up` to write it again")
    return Instance(url.rstrip("/"), key, local=True)


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or any(character in "?#@" or not "!" <= character <= "~" for character in url):
        raise NoInstanceError("the URL (GLOVEBOX_URL) must look like https://glovebox.example or http://127.0.0.1:PORT")
