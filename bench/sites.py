"""The sites, each as the directives of an nginx `server` block."""

import pathlib
import random
import subprocess

from servers import Missing, program

DEBIAN_MANUALS = {
    "python": ("python3.11-doc", "/usr/share/doc/python3.11/html"),
    "jdk": ("openjdk-17-doc", "/usr/share/doc/openjdk-17-jre-headless/api"),
    "postgres": ("postgresql-doc-15", "/usr/share/doc/postgresql-doc-15/html"),
}

LETTERS = "abcdefghij"

OTHER_HOSTS = [f"127.0.1.{number}" for number in range(1, 101)]


EVENT = (
    "<p itemscope itemtype='https://schema.org/Event'><span itemprop='name'>Talk on $path</span>"
    "<time itemprop='startDate' datetime='2031-05-12T19:00+02:00'>In May</time>"
)


def manual_folder(name):
    if name == "rust":
        sysroot = subprocess.check_output([program("rustc"), "--print", "sysroot"], text=True).strip()
        package, folder = "rustup's rust-docs", f"{sysroot}/share/doc/rust/html"
    else:
        package, folder = DEBIAN_MANUALS[name]
    if not pathlib.Path(folder, "index.html").exists():
        raise Missing(package)
    return folder


def manual(name, under=None):
    folder = manual_folder(name)
    return f"location {under} {{ alias {folder}/; }} location / {{ return 404; }}" if under else f"root {folder};"


def tree(depth, pause=None, footer=""):
    """Each page has a menu and, down to `depth`, ten children: `/ab` has `/aba` to `/abj`."""
    menu = " ".join(f"<a href='/{letter}'>Shelf {letter}</a>" for letter in LETTERS)
    children = "".join(f"<li><a href='/${{path}}{letter}'>Box ${{path}}{letter}</a>" for letter in LETTERS)

    def location(lengths, content):
        page = f"<!doctype html><title>Box $path</title><nav><a href='/'>Home</a> {menu}</nav>"
        page += f"<h1>Box $path</h1>{content}{footer}"
        answer = f'echo_sleep {pause}; echo "{page}";' if pause else f'return 200 "{page}";'
        return f'location ~ "^/(?<path>[a-j]{{{lengths}}})$" {{ default_type text/html; {answer} }}'

    inner = location(f"0,{depth - 1}", f"<ul>{children}</ul>")
    return f"{inner} {location(depth, '')} location / {{ return 404; }}"


def files(folder, pages):
    """`pages` maps each file's name to what its body holds."""
    root = folder / "site"
    root.mkdir()
    for name, body in pages.items():
        (root / name).write_text(f"<!doctype html><title>{name}</title>\n{body}\n")
    return f"root {root};"


def chain(folder, length):
    draw = random.Random(1)

    def page(number):
        text = " ".join("".join(draw.choices(LETTERS, k=7)) for _ in range(100))
        return f"<p>{text}</p>" + (f"<a href='{number + 1}.html'>Next</a>" if number < length else "")

    return files(folder, {f"{n}.html" if n > 1 else "index.html": page(n) for n in range(1, length + 1)})


def list_of_links(folder, urls):
    return files(folder, {"index.html": "\n".join(f"<li><a href='{url}'>{url}</a>" for url in urls)})


def other_hosts(port, pause=None, but=()):
    listen = " ".join(f"listen {address}:{port};" for address in OTHER_HOSTS if address not in but)
    answer = f"echo_sleep {pause}; echo Away;" if pause else "return 200 Away;"
    return f"{listen} location /away/ {{ default_type text/html; {answer} }}"


def urls_on_other_hosts(port, each):
    """Sorted by host, which is the worst order for a tool that takes them as they come."""
    return [f"http://{address}:{port}/away/{number}" for address in OTHER_HOSTS for number in range(each)]
