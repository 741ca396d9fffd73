"""An inspector for --exec: records how many words each page has.

    webtraverser crawl example.org --exec 'python3 examples/word_count.py' -o words.csv
"""

import json
import re
import sys

for line in sys.stdin.buffer:
    page = json.loads(line)
    # The URL pairs the answer with its page.
    answer = {"url": page["url"]}
    if page["status"] == 200:
        text = re.sub(r"<[^>]*>", " ", page["html"])
        answer["records"] = [{"words": len(text.split())}]
    # One line for each page, and at once: the crawl waits for it.
    print(json.dumps(answer), flush=True)
