"""Downloads the public corpora that the benchmarks, studies and tests read.

    python scripts/prepare_corpora.py FOLDER [NAME...]
    export FAIRHEAR_CORPORA=FOLDER

Without names it prepares them all, which downloads about 600 MB. One that is in FOLDER already is
left alone. sample.parquet runs two models over speechocean762, and needs fairhear[ge2e]. If the
Census Bureau asks for a key, put yours in CENSUS_API_KEY.

How far this was checked. It was written without a network, and has never met the real hosts.
The addresses and revisions come from an index of public repositories. The conversions were run on
mock sources, and on sources rebuilt from the data behind the published figures, whose text they
reproduce. So each corpus's text is compared with a checksum of that data, and a difference is
reported. One is likeliest in earnings21, whose references have been revised.

Where the output cannot equal that data:

- speechocean762 keeps its WAV files. The figures from its audio are of a copy in Opus.
- sample.parquet is made by fairhear's own code, and the original was not. Its embeddings
  differ a little, and its hypotheses and confidences may.
- formats has fewer TextGrids, and census lacks two exports that only data.census.gov's pages
  give. No figure rests on those.
"""

import argparse
import gzip
import hashlib
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from public_corpora.catalogue import CORPORA

from fairhear import InputError


def checksum(folder, patterns):
    digest = hashlib.sha256()
    for path in sorted(path for pattern in patterns for path in folder.glob(pattern)):
        content = path.read_bytes()
        digest.update(gzip.decompress(content) if path.suffix == ".gz" else content)
    return digest.hexdigest()[:16]


def prepare(name, folder):
    corpus = CORPORA[name]
    target = folder / (corpus.place or name)
    print(f"{name}: {corpus.credit}", flush=True)
    if target.exists():
        print(f"  {target} is there already.")
    else:
        # Moved into place whole, so that a failed download is never taken for a corpus.
        with TemporaryDirectory(dir=folder, prefix=".partial-") as partial:
            built = Path(partial, name)
            corpus.build(built, folder)
            built.rename(target)
    if corpus.checksum:
        is_same = checksum(target, corpus.checked) == corpus.checksum
        verdict = "is the same as" if is_same else "DIFFERS from"
        print(f"  Its text {verdict} that behind the published figures.")


def main(arguments=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CORPORA))
    options = parser.parse_args(arguments)
    if unknown := set(options.names) - set(CORPORA):
        parser.error(f"there is no corpus {min(unknown)}. There are: {', '.join(CORPORA)}.")
    options.folder.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in CORPORA:
        if name in options.names or not options.names:
            try:
                prepare(name, options.folder)
            except (InputError, OSError, EOFError, tarfile.TarError) as error:
                print(f"  {name} was not prepared: {error}", file=sys.stderr)
                failed.append(name)
    if failed:
        print(f"Repeat the command to try again: {', '.join(failed)}.", file=sys.stderr)
    return 2 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
