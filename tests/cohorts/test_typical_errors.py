import polars as pl
import pytest
from simulated import named, speakers

import fairhear

TEXT = "i think the three ships leave"


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """Everyone drops `the`. Group a also loses `three` in 3 rows of 4, and `ships` in 1."""
    rows = speakers(20, group=["a", "b"] * 10).join(pl.DataFrame({"n": range(4)}), how="cross")
    heard = pl.lit(TEXT.replace("the ", ""))
    in_a, n = pl.col("group") == "a", pl.col("n")
    hypothesis = (
        pl.when(in_a & (n == 0)).then(heard.str.replace("ships", "sheeps"))
        .when(in_a & (n == 1)).then(heard.str.replace("three", "free"))
        .when(in_a).then(heard.str.replace("three", "tree"))
        .when(pl.col("speaker") == "who0001").then(heard.str.replace("three", "tree"))
        .otherwise(heard)
    )  # fmt: skip
    table = rows.select(
        "speaker",
        "group",
        id=pl.format("{}-{}", "speaker", n),
        text=pl.lit(TEXT.replace("the three", "the big three")),
        hypothesis=hypothesis.str.replace("think", "think big"),
    )
    out = tmp_path_factory.mktemp("audit")
    return fairhear.audit(table, out=out), out


def test_errors_are_ranked_by_their_share_of_the_gap(audited):
    errors = named(audited[0], "group=a").description.typical_errors
    assert [(e["reference"], e["hypothesis"], e["count"], e["rest_count"]) for e in errors] == [
        ("three", "tree", 20, 4),
        ("ships", "sheeps", 10, 0),
        ("three", "free", 10, 0),
    ]
    assert [e["share_of_gap"] for e in errors] == pytest.approx([16 / 36, 10 / 36, 10 / 36])
    rates = [errors[0][key] for key in ("rate", "rest_rate", "when_said", "rest_when_said")]
    assert rates == pytest.approx([20 / 280, 4 / 280, 0.5, 0.1])


def test_a_word_gathers_its_confusions(audited):
    words = named(audited[0], "group=a").description.typical_words
    assert [(w["reference"], w["when_said"]) for w in words] == [("three", 0.75), ("ships", 0.25)]
    assert "44.4%" in (audited[1] / "report.html").read_text()


def test_the_utterances_keep_texts_and_metadata(audited):
    columns = pl.read_parquet(audited[1] / "utterances.parquet").columns
    assert {"text", "hypothesis", "group", "errors", "failure", "group=a"} <= set(columns)


def test_the_wrong_script_is_counted_for_a_cohort_that_is_not_worse(capsys):
    table = speakers(12, group=["a", "b"] * 6).join(pl.DataFrame({"n": range(5)}), how="cross")
    first = pl.when(pl.col("group") == "a").then(pl.lit("ай финк")).otherwise(pl.lit("a thing"))
    table = table.with_columns(
        id=pl.format("{}-{}", "speaker", "n"),
        text=pl.lit("i think"),
        hypothesis=pl.when(n=0).then(first).otherwise(pl.lit("i think")),
    )
    result = fairhear.audit(table, by="group")
    shares = {
        each["name"]: each["cohort"] for each in named(result, "group=a").to_dict()["failures"]
    }
    assert (result.worse, shares["wrong language or script"]) == ([], 0.2)
    result.summarise()
    assert "6 outputs came in the wrong language or script: 20.0% of those for group=a" in (
        capsys.readouterr().out
    )
