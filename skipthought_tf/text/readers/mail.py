"""Reads an e-mail, or the messages of a mailbox, with the standard library."""

import email.policy
import email.utils
import hashlib
import io
import mailbox
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from email.message import EmailMessage
from pathlib import Path
from typing import NamedTuple

from skipthought_tf.text.readers.files import NotTextError, detect_encoding, open_bytes
from skipthought_tf.text.readers.formats import strip_markup
from skipthought_tf.text.readers.inputs import display_name
from skipthought_tf.text.readers.records import Several, tidy

_ADDRESS_HEADERS = ("from", "to", "cc")


class Message(NamedTuple):
    """An e-mail.

    Attributes:
        key: What tells it from the others in its mailbox, wherever in that it stands.
        columns: Its senders and recipients, its date as `created`, and its attachments' names.
    """

    key: str
    subject: str
    body: str
    columns: dict[str, str]


def read_messages(location: str, is_mailbox: bool) -> Iterator[Message]:
    """Yield the messages of an mbox file, or the one message of any other."""
    seen: Counter[str] = Counter()
    for raw in _mailbox_messages(location) if is_mailbox else _whole(location):
        try:
            message = _parsed(raw)
        except Exception as error:  # The header parser raises many kinds on malformed input.
            raise _refusal(location, f"a message is malformed ({type(error).__name__})") from error
        if not (is_mailbox or message.subject or message.columns):
            raise _refusal(location, "it has none of a message's headers")
        seen[message.key] += 1
        count = seen[message.key]
        yield message._replace(key=f"{message.key}~{count}") if count > 1 else message


def _whole(location: str) -> Iterator[bytes]:
    with open_bytes(location) as (_head, stream):
        yield stream.read()


def _mailbox_messages(location: str) -> Iterator[bytes]:
    with open_bytes(location) as (head, stream), ExitStack() as stack:
        if head.strip() and not head.lstrip().startswith(b"From "):
            raise _refusal(location, "it is not in the mbox format")
        path = Path(location)
        if not isinstance(stream, io.BufferedReader):  # The library reads only a plain file.
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "mailbox")
            with path.open("wb") as file:
                shutil.copyfileobj(stream, file)
        box = stack.enter_context(closing(mailbox.mbox(path, create=False)))
        yield from map(box.get_bytes, box.iterkeys())


def _parsed(raw: bytes) -> Message:
    message = email.message_from_bytes(raw, policy=email.policy.default)
    columns: dict[str, str] = {}
    # These are read as written, since the strict parser fails on some real headers.
    written = {name.lower(): str(value) for name, value in message.raw_items()}
    for name in written.keys() & _ADDRESS_HEADERS:
        addresses = email.utils.getaddresses([written[name]])
        columns[name] = Several.of(tidy(address) for _, address in addresses)
    with suppress(ValueError, OverflowError):
        columns["created"] = email.utils.parsedate_to_datetime(written.get("date", "")).isoformat()
    if files := [tidy(file) for part in message.walk() if (file := part.get_filename())]:
        columns["attachments"] = Several.of(files)
    if identifier := tidy(written.get("message-id", "")).strip("<> \t\n"):
        columns["message_id"] = identifier
    # An id is never masked, and a Message-ID may hold an address, so it is hashed.
    key = hashlib.sha256(identifier.encode() or raw).hexdigest()[:16]
    subject = " ".join(tidy(str(message.get("subject", ""))).split())
    return Message(key, subject, _body(message), dict(sorted(columns.items())))


def _body(message: EmailMessage) -> str:
    for subtype in ("plain", "html"):
        if (part := message.get_body((subtype,))) is None:
            continue
        content = bytes(part.get_payload(decode=True))
        try:
            text = content.decode(part.get_content_charset() or "utf-8")
        except (LookupError, ValueError):  # Many mail programs name a wrong encoding, or none.
            text = content.decode(detect_encoding(content) or "utf-8", "replace")
        if text := tidy(strip_markup(text, "html") if subtype == "html" else text).strip():
            return text
    return ""


def _refusal(location: str, why: str) -> NotTextError:
    return NotTextError(f"Cannot read {display_name(location)} as e-mail: {why}.", why)
