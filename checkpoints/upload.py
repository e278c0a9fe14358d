"""The upload of a model folder to the Hub."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Self

from huggingface_hub import CommitInfo, CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi, ModelCard
from huggingface_hub.errors import HfHubHTTPError
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME

from ..dialogues.dialogue import InputError
from .hub_folder import CARD_NAME
from .origin import Origin


@dataclass
class Upload:
    """A commit to a model repository. Every way to upload a model ends here.

    Attributes:
        repo_id: the repository, which is created if need be.
        private: create it as a private one. One that exists and is public is then refused.
        token: by default that of `hf auth login`.
        revision: the branch, which is created if need be, or a pull request such as "refs/pr/1". By default main.
        create_pr: propose the commit as a pull request.
        commit_message: the commit's first line.
        commit_description: the rest of its message.
        tags: added to those of the card.
    """

    repo_id: str
    private: bool | None = None
    token: str | bool | None = None
    revision: str | None = None
    create_pr: bool = False
    commit_message: str | None = None
    commit_description: str | None = None
    tags: Sequence[str] = ()

    def __repr__(self) -> str:
        """Without the token."""
        return f"Upload({self.repo_id!r})"

    def prepare(self) -> Self:
        """Create the repository and the branch. It comes before saving, so that a wrong login fails at once."""
        api = HfApi(token=self.token)
        self.repo_id = api.create_repo(self.repo_id, private=self.private, exist_ok=True).repo_id
        if self.private and not api.model_info(self.repo_id).private:
            raise InputError(f"{self.repo_id} exists and is public; make it private, or name another repository")
        if self.revision and not self.revision.startswith("refs/pr/"):
            try:
                api.create_branch(self.repo_id, branch=self.revision, exist_ok=True)
            except HfHubHTTPError as error:
                # Anyone may propose a change to a branch, also without the right to make one.
                if not (self.create_pr and error.response.status_code == HTTPStatus.FORBIDDEN):
                    raise
        return self

    def send(self, folder: Path, files: Sequence[str]) -> CommitInfo:
        """Commit those `files` of `folder`, and none of its others."""
        api, names = HfApi(token=self.token), set(files)
        if self.tags:
            self._tag_card(folder / CARD_NAME)
            names.add(CARD_NAME)
        operations: list[CommitOperation] = [CommitOperationAdd(name, folder / name) for name in sorted(names)]
        is_sharded = SAFE_WEIGHTS_INDEX_NAME in names
        if is_sharded and api.file_exists(self.repo_id, SAFE_WEIGHTS_NAME, revision=self.revision):
            operations.append(CommitOperationDelete(SAFE_WEIGHTS_NAME))  # it would be loaded in place of the shards
        return api.create_commit(
            self.repo_id,
            operations,
            revision=self.revision,
            create_pr=self.create_pr,
            commit_message=self.commit_message or "Upload model",
            commit_description=self.commit_description,
        )

    def _tag_card(self, file: Path) -> None:
        """Add the tags to the card in `file` or, if there is none, to a copy of the repository's."""
        repository = Origin(self.repo_id, {"revision": self.revision, "token": self.token})
        earlier = file if file.exists() else repository.optional_file(CARD_NAME)
        card = ModelCard(earlier.read_text(encoding="utf-8") if earlier else "---\n{}\n---\n")
        card.data["tags"] = list(dict.fromkeys([*(card.data.get("tags") or ()), *self.tags]))
        card.save(file)
