"""A FOLIO whose records are made as they are asked for: `catalogue.py PORT RECORDS SITE_PORT`.

Each has one link, and they are sorted by host. It checks nothing; the tests have a strict one.
"""

import http.server
import json
import re
import sys
import urllib.parse

from sites import OTHER_HOSTS

PORT, RECORDS, SITE_PORT = map(int, sys.argv[1:])


def uuid(number):
    return f"{number:08x}-0000-4000-8000-000000000000"


def link(number):
    return f"http://{OTHER_HOSTS[number * len(OTHER_HOSTS) // RECORDS]}:{SITE_PORT}/away/{number}"


def instance(number):
    return {"id": uuid(number), "hrid": f"in{number}", "electronicAccess": [{"uri": link(number)}]}


def marc(number):
    note = {"500": {"ind1": " ", "ind2": " ", "subfields": [{"a": "A note of the usual length."}]}}
    fields = [*[note] * 15, {"856": {"ind1": "4", "ind2": "0", "subfields": [{"u": link(number)}]}}]
    return {"parsedRecord": {"content": {"fields": fields}}, "externalIdsHolder": {"instanceHrid": f"in{number}"}}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"]))
        ids = [uuid(number) for number in range(RECORDS if b"856.u" in asked else 0)]
        self.answer({"okapiToken": "token"} if "login" in self.path else {"records": ids, "totalCount": len(ids)})

    def do_GET(self):
        path, _, query = self.path.partition("?")
        query = dict(urllib.parse.parse_qsl(query))
        named = [int(number, 16) for number in re.findall(r"(\w{8})-0000", query.get("query", ""))]
        first = named[0] + 1 if named else int(query.get("offset", 0))
        page = range(first, min(first + int(query["limit"]), RECORDS))
        if path == "/source-storage/records":
            self.answer({"records": [*map(marc, page)]})
        elif path.endswith("instances"):
            self.answer({"instances": [*map(instance, named if path.startswith("/inventory") else page)]})
        else:
            self.answer({"holdingsRecords": [], "items": []})

    def answer(self, document):
        body = json.dumps(document).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


http.server.ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
