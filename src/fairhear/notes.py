"""What a reader must know to trust a result."""

from typing import Self


class Note(str):
    """A sentence for people, with a `code` for programs. No program should read the sentence.

    `shareable` stands in for one that names files or people, in a report that may be forwarded.
    """

    code: str
    shareable: str

    def __new__(cls, code: str, text: str, shareable: str | None = None) -> Self:
        note = super().__new__(cls, text)
        note.code, note.shareable = code, str(shareable or text)
        return note

    def __getnewargs__(self) -> tuple[str, str, str]:  # type: ignore[override]
        return self.code, str(self), self.shareable

    def about(self, subject: str) -> "Note":
        return Note(self.code, f"{subject}: {self}", f"{subject}: {self.shareable}")
