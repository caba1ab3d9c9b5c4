"""The events that put on record what a command did."""

from edgelife import messages as m
from edgelife.tooling.wording import spoken_changes


def notice_of(outcome: m.Outcome) -> tuple[m.NoticeKind, str, str] | None:
    """Its kind, id and text, for a command that was taken."""
    command = outcome.command
    kind: m.NoticeKind
    match command:
        case m.NewEdge() if any(story.edge.reason for story in outcome.stories):
            return "new_edge", f"{command.id}:new_edge", f"new edge ({_spoken(command.reason)})"
        case m.Undo():
            kind, text = "undo", "the last change is undone"
        case m.GiveReason():
            kind, text = "reason_given", f"an earlier edge came out as {_spoken(command.reason)}"
        case m.Inspection():
            done = "a reading is corrected to" if command.corrects else "wear measured at"
            kind, text = "reading", f"{done} {max(command.flutes_um):g} µm"
        case m.Withdraw():
            kind, text = "reading_withdrawn", "a reading is withdrawn"
        case m.Relearn():
            kind, text = "relearn", "its signature is being learned again"
        case m.EditTool():
            kind, text = "tool_edited", f"{spoken_changes(command.changes)}{_in(command.job)}"
        case m.Mount():
            kind, text = "mounted", f"mounted in {command.station}{_in(command.job)}"
        case m.NameJob(program=""):
            kind, text = "job_named", f"the job is {command.job or 'that of the program'}"
        case m.NameJob():
            job = f"the job {command.job}" if command.job else "no job"
            kind, text = "job_named", f"program {command.program} belongs to {job}"
        case _:
            return None
    return kind, f"{kind}:{command.id}", text


def _spoken(reason: m.ChangeReason) -> str:
    return "reason not given" if reason == "not_given" else reason.replace("_", " ")


def _in(job: str) -> str:
    return f" in the job {job}" if job else ""
