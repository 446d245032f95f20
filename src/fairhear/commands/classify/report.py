"""The terminal summary of `fairhear classify`."""

from fairhear.commands.classify.result import Classification
from fairhear.errors import counted
from fairhear.report.figures import rate
from fairhear.report.terminal import caveats, print_lines


def summarise(result: Classification) -> None:
    name, threshold = result.settings["cohort"], result.rule.threshold
    how = "is told" if result.beats_chance else "cannot be shown to differ"
    auroc = f"AUROC {result.auroc:.3f} on held-out speakers"
    lines = [f"{name} {how} from everyone else by voice: {auroc}."]
    for side, label in ((True, "in the cohort"), (False, "outside it")):
        lines.append(
            f"  Of {counted(result.speakers(side), 'speaker')} labelled {label}, "
            f"{result.speakers(side, in_cohort=True):,} reach {threshold:g} "
            f"({rate(result.share_found(side))} of their utterances)."
        )
    if unknown := result.speakers(None):
        found = result.speakers(None, in_cohort=True)
        lines.append(f"  Of {counted(unknown, 'speaker')} without a label, {found:,} reach it.")
    if not result.beats_chance:
        lines.append("Do not rely on these labels. Try more speakers, or another --embedder.")
    elif result.share_found(True) < 0.5 and not result.settings["noisy"]:
        lines.append("If many of the labels are wrong, --noisy recovers more of the cohort.")
    lines += caveats(result)
    if result.relabelled:
        lines.append(f"Wrote {result.relabelled}, with the column in_cohort.")
    lines.append(f"Wrote {result.out}, for any --cohort." if result.out else "--out saves it.")
    print_lines(lines)
