"""Reports how much of real sessions is masked, and how quickly.

    uv run benchmarks/masking_share.py [--sample] SESSION...

With --sample, each distinct masked place is printed with the text before it, to be read for mistakes.
"""

import re
import sys
import time

import daypack
from daypack_selectors.masking import MASK, outgoing


def main(paths: list[str], sample: bool) -> None:
    texts = [occurrence.text for path in paths for occurrence in daypack.load(path).occurrences]
    started = time.process_time()
    results = [outgoing(text) for text in texts]
    seconds, size = time.process_time() - started, sum(map(len, texts))
    changed = [(text, result) for text, result in zip(texts, results, strict=True) if result.masked]
    hidden = sum(len(text) - len(result.text) + len(MASK) * result.masked for text, result in changed)
    if sample:
        places = (re.findall(rf"(?s).{{0,40}}?{re.escape(MASK)}", result.text) for _, result in changed)
        print("\n".join(sorted({repr(place) for found in places for place in found})))
    print(f"{len(paths)} sessions, {len(texts):,} occurrences, {size / 1e6:.1f} million characters")
    print(f"{sum(result.masked for _, result in changed):,} places in {len(changed):,} occurrences")
    print(f"{hidden:,} characters masked ({hidden / size:.4%}), at {size / seconds / 1e6:.0f} million a second")


if __name__ == "__main__":
    main([name for name in sys.argv[1:] if name != "--sample"] or sys.exit(__doc__), "--sample" in sys.argv)
