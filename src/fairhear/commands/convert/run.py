"""`fairhear.convert`."""

from dataclasses import replace

from fairhear.commands.convert.options import ConvertOptions
from fairhear.corpus.load import load_corpus
from fairhear.corpus.save import Conversion, save_corpus
from fairhear.options import command


@command(ConvertOptions)
def convert(options: ConvertOptions) -> Conversion:
    loaded = load_corpus(options.corpus, options)
    result = save_corpus(loaded.table, options.out, options.to, inputs=loaded.files)
    settings = options.settings(corpus=loaded.names)
    return replace(result, notes=(*loaded.notes, *result.notes), settings=settings)
