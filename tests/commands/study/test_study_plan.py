import pytest
from support import ROOT

import fairhear
from fairhear import InputError
from fairhear.commands.study.plan import read_plan

VALID = """
cohort = "age <= 8"
data = { train = "absent.csv" }
split = { folds = 3, cut_to = "5%" }
train = { updates = 10 }
teacher = { model = "absent" }
[[arm]]
name = "base"
[[arm]]
name = "new"
"""


def changed(old, new):
    assert old in VALID
    return VALID.replace(old, new)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cohort = ", "cannot be read as a TOML"),
        ("format_version = 2" + VALID, "Upgrade"),
        (VALID + "fix = {}", "need a model in"),
        (
            changed("updates = 10", "updates = 1, model = 'm'") + "fix = {}\nsample = 0.5",
            "no other",
        ),
        (
            changed("updates = 10", "updates = 1, model = 'm'").replace(
                'model = "absent"', 'model = "absent", min_confidence = 0'
            )
            + "fix = {}",
            "would ignore min_confidence",
        ),
        ("seeds = [1, 1]" + VALID, "different whole numbers"),
        ("discover = {}" + VALID, "either cohort or"),
        (changed('cohort = "age <= 8"', "discover = {}"), "would see the test speakers"),
        (changed('[[arm]]\nname = "new"', ""), "two .* or more"),
        (changed('"new"', '"base"'), "another arm has this name"),
        (changed('name = "new"', "cohort_input = true"), "needs the key 'name'"),
        (changed("folds = 3", "folds = 1"), "2 or more"),
        (changed("folds = 3, ", ""), "either data.test or split.folds"),
        (changed("updates = 10", "epochs = 10"), "needs updates"),
        (changed("updates = 10", "updates = 10, seed = 4"), "no key 'seed'"),
        (changed('model = "absent"', 'model = "absent", check = "dev"'), "true or false"),
        (changed('model = "absent"', 'model = "absent", train = 5'), "teacher.train is a table"),
        (changed('"absent.csv"', '[{ path = "a", wher = "b" }]'), "data, train 1: .* key 'wher'"),
        (VALID + "cohort_imput = true", "arm 2: there is no key 'cohort_imput'"),
        (VALID + 'cohort_input = "yes"', "arm 2, cohort_input: not the right kind"),
        (VALID + "train = { updates = 99 }", "every arm trains for as long"),
        (VALID + "train = { learning_rate = 7 }", "learning-rate"),
        (VALID + "rebalance = {}", "give one of"),
        (VALID + 'rebalance = { share = "9%", repeats = 2 }', "no key 'repeats'"),
        (VALID + 'rebalance = { share = "9%" }\nranked = true', "needs validation speakers"),
        (VALID + 'same_hours_as = "base"', "earlier arm that rebalances"),
        (VALID + 'select = "50%"\nvalued_by = "new"', "earlier arm"),
        (VALID + 'sample = "150%"', "In arm new, sample"),
        (VALID + 'told = "classifier"', "needs cohort_input"),
    ],
)
def test_a_faulty_file_is_refused_before_any_data_is_read(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        fairhear.study(tmp_path / "study.toml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("option", ["arm", "baseline"])
def test_an_unknown_arm_is_refused(tmp_path, option):
    (tmp_path / "study.toml").write_text(VALID)
    with pytest.raises(InputError, match=f"--{option}.*new"):
        fairhear.study(tmp_path / "study.toml", **{option: "nwe"})


@pytest.mark.parametrize("path", sorted((ROOT / "studies").glob("*.toml")), ids=lambda p: p.stem)
def test_a_committed_study_lacks_only_its_data(path, tmp_path):
    plan = read_plan(path)
    assert len(plan.seeds) == (1 if "parakeet" in plan.title.lower() else 3)
    with pytest.raises(InputError, match=plan.data.sources("train")[0].path):
        fairhear.study(path, data=tmp_path)
