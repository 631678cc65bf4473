"""A conversation or a turn begins: whatever was edited until now is the person's."""

from patchseal.agents.turns.thread import following
from patchseal.model.conversation import Speaker
from patchseal.session.hiding import guard_holdouts
from patchseal.session.project import project_id
from patchseal.session.site import Folder, open_site


def begin_conversation(speaker: Speaker, *, source: str = "startup", cwd: Folder = None) -> None:
    """`source` is `startup`, `resume` or `compact`. Only a conversation that is new gets a new baseline."""
    with open_site(cwd) as site, following(site, speaker) as thread:
        if source == "startup":
            # Without an id, one conversation cannot be told from the last.
            if not (speaker.conversation and thread.recall()):
                thread.open()
        elif thread.recall() or thread.inherit():
            if thread.state.phase == "new":
                thread.update(phase="working")  # There was a turn to resume, so its hooks did not fire.
            elif thread.state.phase == "resting" and source == "resume":
                thread.take_in_edits()
        else:
            thread.open()
        thread.save()
        guard_holdouts(site, thread.task)


def begin_turn(speaker: Speaker, *, used_tools: bool, announced: bool = True, cwd: Folder = None) -> None:
    """`used_tools` says that the agent has called a tool since it started or last stopped.

    A turn that was interrupted has no stop, so nothing shows where its edits end. They stay the agent's.
    One that is not `announced`, and shows only by a tool call, leaves the open task alone until its stop.
    """
    with open_site(cwd) as site, following(site, speaker) as thread:
        if not thread.recall():
            thread.open()
        phase = thread.state.phase
        if phase == "resting" or (phase != "working" and not used_tools):
            thread.take_in_edits()
            thread.update(answered=thread.state.answered or phase == "new")
        elif site.content_digest(thread.task) != thread.state.content:
            thread.update(is_mixed=True)
        # Some agents pass our own message back as a prompt, so only a stop that went through ends the count.
        if phase == "resting":
            thread.update(blocks={}, disputed=())
        thread.update(phase="working")
        thread.save(as_open=announced)
        guard_holdouts(site, thread.task)
        project_id(site)  # Raises if the configuration is broken now, so that the person is told.
