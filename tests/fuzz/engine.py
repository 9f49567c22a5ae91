"""One target under libFuzzer, which ends the process itself."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["chalkboard", "yaml", "dateutil"]):
    import dateutil.parser  # noqa: F401  (the product imports these late, when they would not be instrumented)
    import yaml  # noqa: F401

    import chalkboard.format.handwritten  # noqa: F401
    from tests.fuzz.targets import BY_NAME, TARGETS, WORDS

name, folder, *flags = sys.argv[1:]
corpus, words = Path(folder, name), Path(folder, "words")
corpus.mkdir()
for number, example in enumerate(TARGETS[BY_NAME[name]]):
    (corpus / str(number)).write_bytes(example)
words.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in WORDS))
flags += ["-timeout=20", "-max_len=2048", "-print_final_stats=1", f"-dict={words}", f"-artifact_prefix={corpus}-"]
atheris.Setup([sys.argv[0], *flags, str(corpus)], BY_NAME[name])
atheris.Fuzz()
