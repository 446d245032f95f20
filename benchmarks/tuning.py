"""Tuning whisper-base for children: fairhear against the Seq2SeqTrainer recipe of transformers.

Both get the same clips, transcripts, rate, precision and cores, and take their default epochs. The
peer pads every clip to 30 seconds, so a few of its updates are timed and scaled. With --whole it
trains to the end. Finished models are scored on the test children, as transformers runs them.
"""

import math
import tempfile
import time
from pathlib import Path

import polars as pl
import torch
import transformers as hf
from harness import arguments, print_machine, print_table

import fairhear
from fairhear.audio.clips import clips
from fairhear.training.recipe import METHODS

MODEL, CHILDREN = "openai/whisper-base", "age <= 8"
METHOD, BATCH, PEER_EPOCHS = METHODS["whisper"], 8, 3


class Clock(hf.TrainerCallback):
    def __init__(self):
        self.ends = []

    def on_step_end(self, *_, **__):
        self.ends.append(time.perf_counter())


def train_peer(rows, updates, is_half, out):
    """Its seconds for an update, after the first."""
    processor = hf.WhisperProcessor.from_pretrained(MODEL, language="en", task="transcribe")
    network = hf.WhisperForConditionalGeneration.from_pretrained(MODEL)
    # On a CPU in bfloat16, this is a quarter faster than its default.
    if is_half and not torch.cuda.is_available():
        network.set_attn_implementation("eager")
    pairs = zip(clips(rows), rows["text"], strict=True)
    examples = [processor(c.load(16_000), sampling_rate=16_000, text=f" {t}") for c, t in pairs]

    def collate(batch):
        labels = [torch.tensor(each["labels"][1:]) for each in batch]
        return {
            "input_features": torch.stack([torch.tensor(e["input_features"][0]) for e in batch]),
            "labels": torch.nn.utils.rnn.pad_sequence(labels, True, padding_value=-100),
        }

    settings = hf.Seq2SeqTrainingArguments(
        out,
        per_device_train_batch_size=BATCH,
        learning_rate=METHOD.defaults["learning_rate"],
        max_steps=updates,
        warmup_steps=math.ceil(updates / 10),
        bf16=is_half,
        use_cpu=not torch.cuda.is_available(),
        save_strategy="no",
        remove_unused_columns=False,
        disable_tqdm=True,
    )
    clock = Clock()
    hf.Seq2SeqTrainer(network, settings, collate, examples, callbacks=[clock]).train()
    network.save_pretrained(out)
    processor.save_pretrained(out)
    return (clock.ends[-1] - clock.ends[0]) / (len(clock.ends) - 1)


def wer_of(model, rows, precision):
    return fairhear.score(fairhear.transcribe(rows, model=model, precision=precision).table).wer


def main():
    parser = arguments(__doc__)
    parser.add_argument("--whole", action="store_true", help="train the peer to the end")
    options = parser.parse_args()
    print_machine("torch", "transformers")
    train, test = (
        fairhear.read(options.corpora / "speechocean762" / part, where=CHILDREN)
        for part in ("train", "test")
    )
    # Written as Whisper writes, so that neither has capitals and full stops to restore.
    text = pl.col("text")
    train = train.with_columns(text=text.str.head(1) + text.str.slice(1).str.to_lowercase() + ".")
    updates = math.ceil(PEER_EPOCHS * train.height / BATCH)
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        began = time.perf_counter()
        result = fairhear.train(train, model=MODEL, out=ours)
        seconds = time.perf_counter() - began
        is_half = result.settings["precision"] == "bfloat16"
        print(f"fairhear took {seconds:.0f} s", flush=True)
        rows, timed = (train, updates) if options.whole else (train.head(4 * BATCH), 4)
        peer_seconds = updates * train_peer(rows, timed, is_half, theirs)
        wers = [
            f"{wer_of(model, test, result.settings['precision']):.1%}" if is_finished else ""
            for model, is_finished in ((ours, True), (theirs, options.whole))
        ]
    print_table(
        [result.settings["precision"], "updates", "seconds", "children's WER"],
        [
            ["fairhear train, from files to model", result.updates, f"{seconds:.0f}", wers[0]],
            ["Seq2SeqTrainer, updates alone", updates, f"{peer_seconds:.0f}", wers[1]],
            ["ratio", "", f"{peer_seconds / seconds:.1f}", ""],
        ],
    )


if __name__ == "__main__":
    main()
