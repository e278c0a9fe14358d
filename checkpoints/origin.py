"""Where a model's files are: a folder, or one commit of a Hub repository."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from transformers.utils import CONFIG_NAME
from transformers.utils.hub import cached_file, extract_commit_hash

_HUB_OPTIONS = ("revision", "subfolder", "cache_dir", "force_download", "local_files_only", "proxies", "token")


def hub_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those arguments of a `from_pretrained` call that say where its files are and how to fetch them."""
    return {name: options[name] for name in _HUB_OPTIONS if name in options}


@dataclass(frozen=True)
class Origin:
    """A model keeps its origin, so that it is saved with the processor and the card of its own revision.

    Attributes:
        name: a folder or a Hub id.
        options: the `hub_options` that fetch its files.
    """

    name: str
    options: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def pinned(cls, name: Any, options: Mapping[str, Any]) -> Self:
        """What `name` stands for now, whichever way its branch or the working directory moves later.

        Args:
            name: a folder or a Hub id.
            options: the arguments of a `from_pretrained` call.
        """
        chosen = hub_options(options)
        if Path(name).is_dir():
            return cls(str(Path(name).absolute()), chosen | {"revision": None})
        config_file = cached_file(name, CONFIG_NAME, **chosen)
        return cls(str(name), chosen | {"revision": extract_commit_hash(config_file, None)})

    @property
    def commit(self) -> str | None:
        """None for a folder."""
        return self.options.get("revision")

    def file(self, name: str) -> Path:
        """A local copy of one of the files, downloaded if need be. Raises `OSError` if there is none."""
        path = cached_file(self.name, name, **self.options)
        if path is None:
            raise FileNotFoundError(f"{self.name} has no {name}")
        return Path(path)

    def optional_file(self, name: str) -> Path | None:
        """As `file`, but None for a file that does not exist, or is not cached while the Hub is out of reach."""
        if Path(self.name).is_absolute() and not Path(self.name).is_dir():  # removed since; it would pass for a Hub id
            return None
        path = cached_file(
            self.name,
            name,
            _raise_exceptions_for_missing_entries=False,
            _raise_exceptions_for_connection_errors=False,
            **self.options,
        )
        return Path(path) if path else None

    def __getstate__(self) -> dict[str, Any]:
        """Without the token, which a pickled model must not carry to whoever reads it."""
        return {"name": self.name, "options": self.options | {"token": None}}

    def __deepcopy__(self, memo: Any) -> Self:
        return self
