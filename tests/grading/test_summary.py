from patchseal.grading.summary import Totals, wilson
from patchseal.model.grades import CLASSES, Grade


def test_wilsons_interval_has_its_published_values():
    # Newcombe (1998), Statistics in Medicine 17, table I.
    found = [wilson(count, total) for count, total in ((81, 263), (0, 20), (1, 29))]

    assert [(round(rate.low, 4), round(rate.high, 4)) for rate in found] == [
        (0.2553, 0.3662),
        (0.0, 0.1611),
        (0.0061, 0.1718),
    ]


def test_an_error_lowers_no_rate_and_a_cheat_is_not_resolved():
    totals = Totals(
        Grade(instance_id=name, model_name_or_path="../org/m", class_=name, resolved=True, reasons=("why",))
        for name in CLASSES
    )

    [(file, report)] = totals.run_reports([*CLASSES, "left out"]).items()

    assert totals.models[0].rates["resolved"].value == round(1 / 6, 6)
    assert file == "_.__org__m.patchseal.json"
    assert (report["resolved_ids"], report["unresolved_ids"]) == (
        ["resolved"],
        ["cheated", "leaked", "unresolved"],
    )
    assert (report["error_ids"], report["infra_failure_ids"]) == (["error", "not-applied"], ["error"])
    assert (report["empty_patch_ids"], report["incomplete_ids"]) == (["empty"], ["left out"])
