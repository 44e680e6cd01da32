"""Errand 10: from the recording of a meeting to its minutes."""

import base64
import dataclasses
import json
import re
from pathlib import Path

from bench.errands.minutes import ERRAND, Minutes, holds_sound
from tests.support.rehearsal import rehearse


class Observed(Minutes):
    async def play(self):
        await super().play()
        task, artifacts = self.operations.tasks.show(self.task), self.operations.artifacts
        assert (task.state, task.receipts) == ("completed", [])
        made = artifacts.show(task.artifacts[0].id)
        assert (made.kind, made.latest.verification) == ("markdown", "verified")
        assert made.private_sources == ["file:call.m4a"]
        self.text = Path((await artifacts.files.download(made.id)).path).read_text()


def test_a_recording_becomes_minutes_and_its_sound_stays_here(tmp_path, kits):
    kits("speech")
    world, model = rehearse(dataclasses.replace(ERRAND, world=Observed), tmp_path)
    offered = [tool["function"]["name"] for tool in model.requests[0].json["tools"]]
    assert "artifact_make" in offered
    assert re.findall(r"\*\*(.*):\*\*", world.text) == ["0:02, Speaker 1", "0:06, Speaker 2"]
    todo = re.findall(r"- \[ \] (Speaker \d).*(doctor|school)", world.text)
    assert todo == [("Speaker 1", "doctor"), ("Speaker 2", "school")]

    sent, recording = json.dumps([one.json for one in model.requests]).encode(), world.recording
    assert not holds_sound(sent, recording)
    assert holds_sound(base64.b64encode(recording[3001:5000]), recording)
    assert len(sent) < len(recording) / 2
