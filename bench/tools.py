"""The command lines that are timed."""

import dataclasses
import itertools
import re
import shutil
import subprocess
import sys

import servers
from servers import Missing, program

CONCURRENCY = 16


@dataclasses.dataclass
class Tool:
    name: str
    # Gives the command line for the next run.
    command: callable
    # The exit statuses of a run that came to its end, with or without broken links.
    statuses: tuple = (0, 1)
    is_peer: bool = False


class Bench:
    """One case's folder and servers, and the tools aimed at them."""

    def __init__(self, project, folder, stack, with_peers):
        self.project, self.folder, self.servers = project, folder, stack
        self.with_peers = with_peers
        self.binary = project / "target/release/webtraverser"
        self.port = servers.free_port()
        self.url = self.nginx = None
        self.left_out = []
        self.numbers = itertools.count()

    def serve(self, directives, tls=False):
        options = "ssl http2" if tls else ""
        if tls:
            servers.certificate(self.folder)
            directives += f" ssl_certificate {self.folder}/site.pem; ssl_certificate_key {self.folder}/site.key;"
        listen = f"listen 127.0.0.1:{self.port} backlog=4096 {options};"
        self.nginx = servers.Nginx(self.folder, self.servers, self.port, f"{listen} {directives}")
        self.url = f"https://localhost:{self.port}/" if tls else f"http://127.0.0.1:{self.port}/"

    def audit(self, name, store, *options, off_site="skip"):
        flags = ["--concurrency", str(CONCURRENCY), "--off-site", off_site, *options]
        return Tool(name, lambda: [self.binary, "audit", self.url, "--store", store(), *flags])

    def new_file(self):
        for used in self.folder.glob("cold.db*"):
            used.unlink()
        return self.folder / "cold.db"

    def cold(self, *options, **named):
        return self.audit("webtraverser", self.new_file, *options, **named)

    def again(self):
        """Its first run, which fills the store, is the one that is not timed."""
        return self.audit("  second audit", lambda: self.folder / "kept.db")

    def on_mongodb(self):
        return [self.audit("  on MongoDB", lambda: f"{uri}/run{next(self.numbers)}") for uri in self.mongodb()]

    def library(self):
        example = self.project / "target/release/examples/headings"
        return Tool("  library with DOM", lambda: [example, self.url, self.new_file(), str(CONCURRENCY)], (0,))

    def peers(self, *names):
        """Each with its throttles off. None of them leaves the site."""
        url, connections = self.url, str(CONCURRENCY)
        known = {
            "wget2": (
                ["--quiet", "--recursive", "--level", "0", "--spider", "--max-threads", connections]
                + (["--ca-certificate", self.folder / "ca.pem"] if url.startswith("https:") else [])
                + [url],
                (0, 8),
            ),
            "spider": (["--url", url, "--http", "crawl", "-o"], (0,)),
            "muffet": (["--max-connections", connections, "--include", f"^{re.escape(url)}", url], (0, 1)),
        }
        return [tool for name in names or known for tool in self.peer(name, *known[name])]

    def folders(self, folder):
        lychee = ["--no-progress", "--offline", "--include-fragments", "--root-dir", folder, f"{folder}/**/*.html"]
        ours = Tool("webtraverser", lambda: [self.binary, "audit", folder, "--off-site", "skip", "--store", self.new_file()])
        return [ours, *self.peer("lychee", lychee, (0, 2))]

    def crawl(self, name, store, *options):
        flags = ["--concurrency", str(CONCURRENCY), *options]
        return Tool(name, lambda: [self.binary, "crawl", self.url, "--store", store(), *flags], (0,))

    def inspectors(self):
        program = f"{sys.executable} {self.project / 'examples/word_count.py'}"
        given = {"crawl": [], "  --events": ["--events"], "  --select": ["--select", "title=h1"], "  --exec": ["--exec", program]}
        tools = [self.crawl(name, self.new_file, *options) for name, options in given.items()]
        shared = [self.crawl("  --events, MongoDB", lambda: f"{uri}/run{next(self.numbers)}", "--events") for uri in self.mongodb()]
        return [*tools, *shared, self.library()]

    def readers(self):
        """The commands that read a store, after an audit and a crawl have filled it."""
        kept, shared = self.folder / "kept.db", [f"{uri}/kept" for uri in self.mongodb()]
        for store in [kept, *shared]:
            for tool in [self.audit("", lambda: store), self.crawl("", lambda: store, "--events")]:
                if subprocess.run([*tool.command(), "--quiet"], stdout=subprocess.DEVNULL).returncode not in tool.statuses:
                    raise RuntimeError(f"{store} could not be filled")

        def reader(line, store=kept, name=None):
            return Tool(name or line, [self.binary, *line.split(), self.url, "--store", store].copy, (0,))

        lines = [f"report -f {name}" for name in "text json csv junit sarif markdown html".split()]
        lines += [*(f"export -f {name}" for name in ["jsonl", "csv", "ics"]), "status"]
        reset = Tool("reset", lambda: [self.binary, "reset", self.url, "--store", shutil.copy(kept, self.new_file())], (0,))
        on_mongodb = [reader(line, uri, f"{line}, MongoDB") for uri in shared for line in ["report", "export", "status"]]
        return [*map(reader, lines), reset, *on_mongodb]

    def checkers(self, urls, parallel, delay):
        listed, slots = self.folder / "urls.txt", str(parallel)
        listed.write_text("".join(f"{url}\n" for url in urls))
        ours = [self.binary, "check", listed, "--parallel", slots, "--delay", str(delay)]
        unthrottled = ["--max-concurrency", slots, "--host-concurrency", slots, "--host-request-interval", "0s"]
        lychee = ["--no-progress", "--method", "head", *unthrottled, listed]
        return [Tool("webtraverser", ours.copy, (0,)), *([] if delay else self.peer("lychee", lychee, (0,)))]

    def catalogues(self, records, delay):
        """`folio` with each strategy."""
        port = servers.free_port()
        stand_in = [sys.executable, self.project / "bench/catalogue.py", *map(str, [port, records, self.port])]
        self.servers.enter_context(servers.listening(stand_in, port))

        def tool(strategy):
            sample = (self.project / "fixtures/folio.properties").read_text()
            changes = {"okapi_url": f"http://127.0.0.1:{port}", "strategy": strategy, "default_crawl_delay": delay}
            for key, value in changes.items():
                sample = re.sub(f"(?m)^{key} =.*", f"{key} = {value}", sample)
            (self.folder / strategy).write_text(sample)
            return Tool(strategy, [self.binary, "folio", "-c", self.folder / strategy, "--allow-private"].copy, (0,))

        return [*map(tool, ["InventoryStrategy", "SrsInstanceIdsStrategy", "SrsStrategy"])]

    def jobs(self, name, mode, count, *options):
        """`serve` with a client, or with the mode `starts` Chromium alone."""
        subject = program("chromium") if mode == "starts" else self.binary
        client = [sys.executable, self.project / "bench/jobs.py", mode, subject, self.url, str(count)]
        return Tool(name, lambda: [*client, *(option.format(next(self.numbers)) for option in options)], (0,))

    def mongodb(self):
        """Its URI, in a list that is empty if there is no mongod."""
        try:
            return [servers.mongodb(self.folder, self.servers, self.project / "target/mongodb/bin")]
        except Missing:
            self.left_out.append("MongoDB, for want of mongod")
            return []

    def peer(self, name, arguments, statuses):
        try:
            return [Tool(name, [program(name), *arguments].copy, statuses, is_peer=True)] if self.with_peers else []
        except Missing:
            self.left_out.append(f"{name}, which is not on PATH")
            return []
