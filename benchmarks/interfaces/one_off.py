"""What a short program would do with a file of texts. Usage: one_off.py WHAT FILE [MODEL]"""

import json
import sys
from pathlib import Path

what, name, *model = sys.argv[1:]
rows = [json.loads(line) for line in Path(name).read_bytes().splitlines()]
texts = [row["text"] for row in rows]
if what == "tamiz":
    from tamiz import Detector

    flagged = [verdict.flagged for verdict in Detector.load(*model).score_many(texts)]
elif what == "peer":
    import profanity_check

    flagged = profanity_check.predict(texts).tolist()
else:
    sys.path.append(str(Path(__file__).parents[1]))
    import peers

    peers.thesis_recipe().fit(texts, [row["label"] for row in rows])
