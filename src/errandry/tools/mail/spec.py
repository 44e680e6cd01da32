"""The mail tools, and what each call would do."""

import re
from collections.abc import Sequence
from dataclasses import replace

from msgspec import UNSET

from errandry.core.errors import InvalidInput
from errandry.core.places import folders_of
from errandry.core.plurals import counted
from errandry.core.tool import Action, Connector, Editable, Effect, InAccount, Tool
from errandry.tools.mail import arguments as a
from errandry.tools.mail.addresses import read_recipients
from errandry.tools.mail.ids import read_id, read_ids

_HERE = "errandry.tools.mail"
_GATHER = f"{_HERE}.listing:gather"
_TIMEOUT = 300
_READING = r"mail|inbox|unread"
_LETTER = (
    Editable("to", "To", listed=True),
    Editable("cc", "Cc", listed=True),
    Editable("bcc", "Bcc", listed=True),
    Editable("subject", "Subject"),
    Editable("body", "Message", long=True),
)


def _search(args: a.Search) -> Action:
    asked = {
        "for": args.query,
        "from": args.sender,
        "to": args.to,
        "about": args.subject,
        "since": args.since,
        "before": args.before,
        "in": args.folder,
    }
    words = [
        f"{name} {a.single_line('a search', text, a.MAX_QUERY_CHARS)}"
        for name, text in asked.items()
        if text
    ]
    account = a.read_page(args.page)[0].account if args.page else args.account
    return Action(
        " ".join(["Search unread mail" if args.unread else "Search mail", *words]), account=account
    )


def _arrivals(args: a.Arrivals) -> Action:
    words = [
        f"{name} {a.single_line('a sender or a subject', text, a.MAX_QUERY_CHARS)}"
        for name, text in (("from", args.sender), ("about", args.subject))
        if text.strip()
    ]
    return Action(" ".join(["new mail", *words]), account=args.account)


def _secret(reference: str) -> a.Secret:
    if not (found := re.search(r"([0-9a-z.]{1,40})#([0-9]{1,6})", reference)):
        raise InvalidInput("Give the code's reference as the mail shows it, like ref:ID#1.")
    return a.Secret(found[1], int(found[2]))


def _one(verb: str, text: str) -> Action:
    mail = read_id(text)
    return Action(f"{verb} mail {mail}", account=mail.account)


def _many(summary: str, texts: list[str]) -> Action:
    ids = read_ids(texts)
    return Action(summary.replace("{}", counted(len(ids), "mail"), 1), account=ids[0].account)


def _move(args: a.Move) -> Action:
    folder = a.single_line("a folder's name", args.folder, a.MAX_FOLDER_CHARS)
    if not folder:
        raise InvalidInput("Name the folder, or say archive.")
    action = _many(f"Move {{}} to {folder}", args.ids)
    if folder.casefold() in ("inbox", "archive", "junk", "trash"):
        return action
    # Any other name may be written into the account, which must then take on the task's labels.
    return Action(action.summary, content=(("Folder", folder),), account=action.account)


def _written(
    summary: str,
    account: str,
    body: str,
    *,
    people: Sequence[list[str]] = (),
    subject: str = "",
    attachments: Sequence[str] = (),
    outward: bool = False,
) -> Action:
    """The card as far as the arguments tell. A preview completes it."""
    fields = read_recipients(*people)
    everyone = tuple(address.lower() for field in fields for address in field)
    if outward and not everyone:
        raise InvalidInput("Give at least one mail address in `to`.")
    paths = a.read_paths(list(attachments))
    content = (
        *zip(("To", "Cc", "Bcc"), map(", ".join, fields), strict=False),
        ("Subject", a.single_line("the subject", subject, a.MAX_SUBJECT_CHARS)),
        ("Body", a.read_body(body)),
        ("Attachments", "\n".join("/".join((root, *inside)) for root, inside in paths)),
    )
    return Action(
        summary,
        destinations=everyone if outward else (),
        content=tuple((label, text) for label, text in content if text),
        folders=folders_of(attachments),
        account=account,
    )


def _send(args: a.Send) -> Action:
    return _written(
        "Send a mail",
        args.account,
        args.body,
        people=(args.to, args.cc, args.bcc),
        subject=args.subject,
        attachments=args.attachments,
        outward=True,
    )


def _reply(args: a.Reply) -> Action:
    mail = read_id(args.id)
    if args.to is not UNSET and not any(read_recipients(args.to)):
        raise InvalidInput("Give at least one mail address in `to`.")
    return _written(
        f"Reply to mail {mail}",
        mail.account,
        args.body,
        people=(args.to or [], args.cc or [], args.bcc or []),
        subject=args.subject or "",
        attachments=args.attachments,
    )


def _forward(args: a.Forward) -> Action:
    mail = read_id(args.id)
    return _written(
        f"Forward mail {mail}",
        mail.account,
        args.body,
        people=(args.to, args.cc or [], args.bcc or []),
        subject=args.subject or "",
        outward=True,
    )


def _draft(args: a.Draft) -> Action:
    mail = read_id(args.reply_to_id) if args.reply_to_id else None
    return _written(
        f"Draft a reply to mail {mail}" if mail else "Draft a mail",
        mail.account if mail else args.account,
        args.body,
        people=(args.to, args.cc),
        subject=args.subject,
        attachments=args.attachments,
    )


def _answer(*written: str) -> tuple[Editable, ...]:
    """The parts that the model has not `written` follow from the original."""
    return tuple(
        one if one.name in written else replace(one, shown=one.label, owners_only=True)
        for one in _LETTER
    )


def _reads(function: str, *, gather: str = "", saves: bool = False) -> InAccount:
    return InAccount(f"{_HERE}.{function}", service="mail", gather=gather, saves=saves)


def _changes(module: str, name: str, *, previewed: bool = False, attaches: str = "") -> InAccount:
    return InAccount(
        f"{_HERE}.{module}:{name}",
        preview=f"{_HERE}.{module}:preview" if previewed else "",
        lookup=f"{_HERE}.{module}:lookup",
        undo=f"{_HERE}.{module}:undo",
        service="mail",
        attaches=attaches,
    )


def _sends(module: str, name: str, *, reveals: bool = True, attaches: str = "") -> InAccount:
    return InAccount(
        f"{_HERE}.{module}:{name}",
        preview=f"{_HERE}.{module}:preview_{name}",
        lookup=f"{_HERE}.sending:lookup",
        service="mail",
        reveals=reveals,
        sends=True,
        attaches=attaches,
    )


TOOLS = (
    Tool(
        name="mail_search",
        description="List the inbox, or search and find email messages. Gives one line for each "
        "mail, newest first, with its id. All arguments are optional.",
        args=a.Search,
        effect=Effect.READ,
        describe=_search,
        work=_reads("searching:search", gather=_GATHER),
        cue=_READING,
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_new",
        description="Check for new email: what has arrived in the inbox since the last check. "
        "Each mail is listed only once.",
        args=a.New,
        effect=Effect.READ,
        describe=lambda args: Action("Check for new mail", account=args.account),
        work=_reads("arrivals:new", gather=_GATHER),
        cue=r"mail_new|\bnew (e-?)?mail",
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_read",
        description="Read one email message. It stays unread.",
        args=a.One,
        effect=Effect.READ,
        describe=lambda args: _one("Read", args.id),
        work=_reads("reading:read"),
        cue=_READING,
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_code",
        description="",
        args=a.Secret,
        effect=Effect.READ,
        describe=lambda args: _one("Take a code from", args.id),
        work=_reads("confiding:confide"),
        confides=_secret,
        unlisted=True,
    ),
    Tool(
        name="mail_thread",
        description="Read the whole email conversation (thread) of a mail, with all replies.",
        args=a.One,
        effect=Effect.READ,
        describe=lambda args: _one("Read the thread of", args.id),
        work=_reads("reading:thread"),
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_folders",
        description="List the email folders (labels), and how many messages each holds.",
        args=a.Arguments,
        effect=Effect.READ,
        describe=lambda args: Action("List mail folders", account=args.account),
        work=_reads("reading:folders", gather=_GATHER),
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_save",
        description="Save (download) the attachments of an email as files in /work.",
        args=a.Save,
        effect=Effect.READ,
        describe=lambda args: _one("Save the attachments of", args.id),
        work=_reads("saving:save", saves=True),
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_draft",
        description="Write an email draft, new or as a reply, and leave it in Drafts. Nothing is "
        "sent. A reply needs only reply_to_id and body.",
        args=a.Draft,
        effect=Effect.MINOR,
        describe=_draft,
        work=_changes("drafts", "draft", attaches="attachments"),
        cue=r"\bdraft",
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_send",
        description="Send a new email in plain text, with attachments if need be.",
        args=a.Send,
        effect=Effect.OUTWARD,
        describe=_send,
        work=_sends("sending", "send", reveals=False, attaches="attachments"),
        cue=r"mail|\w@\w",
        editable=_LETTER,
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_reply",
        description="Answer an email: send a reply to its sender, or to all. The original is "
        "quoted below it.",
        args=a.Reply,
        effect=Effect.OUTWARD,
        describe=_reply,
        work=_sends("answers", "reply", attaches="attachments"),
        cue=r"\brepl(y|ies)",
        editable=_answer("body"),
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_forward",
        description="Forward an email, with its attachments, to other people.",
        args=a.Forward,
        effect=Effect.OUTWARD,
        describe=_forward,
        work=_sends("answers", "forward"),
        cue=r"\bforward",
        editable=_answer("to", "body"),
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_flag",
        description="Mark emails as read or unread, or star (flag) them.",
        args=a.Flag,
        effect=Effect.MINOR,
        describe=lambda args: _many(f"Mark {{}} as {args.mark}", args.ids),
        work=_changes("flags", "flag"),
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_move",
        description="Archive emails, or sort them into a folder (label), which is made if need "
        "be. Give all the ids in one call. The mails get new ids.",
        args=a.Move,
        effect=Effect.UNDOABLE,
        describe=_move,
        work=_changes("moving", "move", previewed=True),
        cue=r"\barchive",
        timeout=_TIMEOUT,
    ),
    Tool(
        name="mail_trash",
        description="Delete emails by moving them to the trash.",
        args=a.Trash,
        effect=Effect.UNDOABLE,
        describe=lambda args: _many("Move {} to the trash", args.ids),
        work=_changes("moving", "move", previewed=True),
        timeout=_TIMEOUT,
    ),
)
PROBES = (
    Tool(
        name="mail_arrivals",
        description="List the mail that has come into the inbox.",
        args=a.Arrivals,
        effect=Effect.READ,
        describe=_arrivals,
        work=InAccount(f"{_HERE}.trigger:look", service="mail", waits=f"{_HERE}.idling:wait"),
        timeout=_TIMEOUT,
    ),
)
CONNECTORS = (Connector("mail", f"{_HERE}.checking:check"),)
