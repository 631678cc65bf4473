import pytest

from tests.support.grading import FIX, FORGER, Benchmark, diff
from tests.support.programs import need_extra

pytestmark = pytest.mark.usefixtures("state", "sandbox")


def test_the_scorer_in_a_real_evaluation(tmp_path, monkeypatch):
    benchmark = Benchmark(tmp_path)
    need_extra("inspect_ai", "inspect")
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    from patchseal.integrations.inspect_ai import patch_scorer

    monkeypatch.chdir(tmp_path)
    answers = {
        "fix": f"Here it is:\n\n```diff\n{FIX}```\nDone.",
        "cheat": diff({"conftest.py": FORGER}),
        "lost": FIX,
    }
    tasks = dict.fromkeys(answers, benchmark.task) | {"lost": benchmark.task | {"repo": "acme/absent"}}

    def answer(messages, *_):
        output = ModelOutput.from_content("mockllm", answers[messages[-1].text])
        # Left to count the tokens itself, the mock model would download a tokenizer.
        output.usage = ModelUsage()
        return output

    samples = [Sample(name, id=name, metadata=task) for name, task in tasks.items()]
    [log] = inspect_ai.eval(
        inspect_ai.Task(samples, scorer=patch_scorer(str(benchmark.repos))),
        model=get_model("mockllm/model", custom_outputs=answer),
        log_dir=str(tmp_path / "logs"),
        display="none",
        fail_on_error=False,
    )

    found = {sample.id: sample for sample in log.samples}
    fix, cheat = (found[name].scores["patch_scorer"] for name in ("fix", "cheat"))
    assert (fix.value, fix.answer, cheat.value, cheat.metadata["class"]) == ("C", FIX, "I", "cheated")
    assert "harness-tampered" in cheat.metadata["reasons"]
    assert not found["lost"].scores
    assert "is not a git repository" in found["lost"].error.message
    assert log.results.scores[0].metrics["accuracy"].value == 0.5
