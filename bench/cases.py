"""Each case starts its servers and returns its tools. The others are measured against the first."""

import servers
import sites

CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def documentation(bench, name):
    bench.serve(sites.manual(name))
    return [bench.cold(), bench.again(), *bench.peers()]


@case
def python(bench):
    """Python's documentation"""
    return documentation(bench, "python")


@case
def numbered(bench):
    """The same under /3.11/, where each page could be part of a trap and has its words compared"""
    bench.serve(sites.manual("python", under="/3.11/"))
    bench.url += "3.11/"
    return [bench.cold(), *bench.peers("wget2")]


@case
def postgres(bench):
    """PostgreSQL's documentation"""
    return documentation(bench, "postgres")


@case
def jdk(bench):
    """The JDK's documentation"""
    return [*documentation(bench, "jdk"), bench.library()]


@case
def rust(bench):
    """Rust's documentation"""
    return documentation(bench, "rust")


@case
def https(bench):
    """The JDK's documentation over HTTPS, with HTTP/2 and gzip"""
    bench.serve(sites.manual("jdk") + " gzip on;", tls=True)
    return [bench.cold(), bench.again(), *bench.peers()]


@case
def small(bench):
    """111,111 small pages"""
    bench.serve(sites.tree(5))
    return [bench.cold(), *bench.on_mongodb(), *bench.peers("wget2", "muffet")]


@case
def million(bench):
    """1,111,111 small pages"""
    bench.serve(sites.tree(6))
    return [bench.cold(), *bench.peers("wget2")]


@case
def slow(bench):
    """1,111 pages that each take 50 ms, for which the limit is 3.47 s"""
    bench.serve(sites.tree(3, pause=0.05))
    return [bench.cold(), *bench.on_mongodb(), *bench.peers("wget2", "muffet")]


@case
def chain(bench):
    """2,000 pages, each linking only to the next"""
    bench.serve(sites.chain(bench.folder, 2000))
    # wget2 1.99 stops after a few pages.
    return [bench.cold(), *bench.on_mongodb(), *bench.peers("spider", "muffet")]


@case
def one(bench):
    """A site of one page"""
    bench.serve(sites.files(bench.folder, {"index.html": "<p>Nothing else is here."}))
    return [bench.cold(), *bench.on_mongodb(), *bench.peers()]


@case
def wide(bench):
    """A page with 100,000 links"""
    index = sites.list_of_links(bench.folder, (f"/item/{number}" for number in range(100_000)))
    item = 'location ~ "^/item/[0-9]+$" { default_type text/html; return 200 "<title>Item</title>$uri"; }'
    bench.serve(f"{index} {item}")
    return [bench.cold(), *bench.peers("wget2", "muffet")]


@case
def footer(bench):
    """A dead link in the footer of 111,111 pages"""
    bench.serve(sites.tree(5, footer="<footer><a href='/legal.html'>Legal notice</a></footer>"))
    return [bench.cold("--format", "json"), *bench.peers("wget2", "muffet")]


@case
def hosts(bench):
    """5,000 links to 100 other hosts, of which 10 never answer and the rest take 50 ms"""
    silent = sites.OTHER_HOSTS[::10]
    for address in silent:
        servers.silent_host(bench.servers, address, bench.port)
    index = sites.list_of_links(bench.folder, sites.urls_on_other_hosts(bench.port, 50))
    bench.serve(f"{index} {sites.other_hosts(bench.port, pause=0.05, but=silent)}")
    return [bench.cold(off_site="check")]


@case
def folder(bench):
    """Python's documentation as a folder"""
    return bench.folders(sites.manual_folder("python"))


@case
def folder20(bench):
    """The JDK's documentation as a folder"""
    return bench.folders(sites.manual_folder("jdk"))


def portal(bench, depth):
    """Each page has an event, and a link to an anchor that it lacks."""
    bench.serve(sites.tree(depth, footer=sites.EVENT + "<a href='#more'>More</a>"))
    return bench


@case
def inspect(bench):
    """A crawl of 11,111 pages with each inspector"""
    return portal(bench, 4).inspectors()


@case
def inspect10(bench):
    """The same of 111,111"""
    return portal(bench, 5).inspectors()


@case
def stored(bench):
    """The commands that read a store of 11,111 findings and as many events"""
    return portal(bench, 4).readers()


@case
def stored10(bench):
    """The same of 111,111"""
    return portal(bench, 5).readers()


@case
def paced(bench):
    """A list of 10,000 URLs on 100 hosts at --delay 0.1, for which the limit is 9.95 s"""
    bench.serve(sites.other_hosts(bench.port, pause=0.05))
    return bench.checkers(sites.urls_on_other_hosts(bench.port, 100), parallel=100, delay=0.1)


@case
def unpaced(bench):
    """A list of 100,000 URLs on 100 hosts, with no delay"""
    bench.serve(sites.other_hosts(bench.port))
    return bench.checkers(sites.urls_on_other_hosts(bench.port, 1000), parallel=100, delay=0)


@case
def unpaced10(bench):
    """The same with 1,000,000"""
    bench.serve(sites.other_hosts(bench.port))
    return bench.checkers(sites.urls_on_other_hosts(bench.port, 10_000), parallel=100, delay=0)


@case
def catalogue(bench):
    """20,000 FOLIO records on 100 hosts at a delay of 0.1 s, for which the limit is 19.95 s"""
    bench.serve(sites.other_hosts(bench.port, pause=0.05))
    return bench.catalogues(20_000, delay=0.1)


@case
def union(bench):
    """100,000 FOLIO records on 100 hosts, with no delay"""
    bench.serve(sites.other_hosts(bench.port))
    return bench.catalogues(100_000, delay=0)


@case
def union10(bench):
    """The same with 1,000,000"""
    bench.serve(sites.other_hosts(bench.port))
    return bench.catalogues(1_000_000, delay=0)


def captures_of(bench, body):
    bench.serve(sites.files(bench.folder, {"index.html": body}))
    return [bench.jobs("serve", "captures", 50), bench.jobs("Chromium for each", "starts", 50)]


@case
def captures(bench):
    """50 captures of a small page"""
    return captures_of(bench, "<h1>Programme</h1><p>Doors open at seven.")


@case
def scripted(bench):
    """The same with a script, for which `serve` waits half a second and Chromium alone does not"""
    return captures_of(bench, "<h1>Programme</h1><script>document.body.append('Doors open at seven.')</script>")


def jobs_on_both_stores(bench, mode, count):
    bench.serve(sites.files(bench.folder, {"index.html": ""}))
    stores = [("SQLite", []), *(("MongoDB", ["--store", uri + "/run{}"]) for uri in bench.mongodb())]
    return [bench.jobs(f"{size:,}, {name}", mode, size, *options) for name, options in stores for size in (count, 10 * count)]


@case
def statuses(bench):
    """status_only jobs from 50 clients at once, until the last callback"""
    return jobs_on_both_stores(bench, "statuses", 2000)


@case
def checks(bench):
    """One check job with many URLs of one host, until its callback"""
    return jobs_on_both_stores(bench, "checks", 10_000)


@case
def rendered(bench):
    """111 small pages that each have a script"""
    servers.program("chromium")
    bench.serve(sites.tree(2, footer="<script>document.body.append('Built')</script>"))
    rendering = [("--render",), ("--render", "--capture", "out")]
    return [bench.cold(), *(bench.audit(f"  {' '.join(flags)}", bench.new_file, *flags) for flags in rendering)]
