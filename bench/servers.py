"""The servers that a case runs against. Each listens on loopback only, and ends with the case."""

import contextlib
import dataclasses
import getpass
import os
import shutil
import signal
import socket
import subprocess
import time

ECHO_MODULE = "/usr/lib/nginx/modules/ngx_http_echo_module.so"


class Missing(Exception):
    """Names something that a case needs, and that is not installed."""


def program(name, *other_folders):
    folders = os.pathsep.join([os.environ["PATH"], *map(str, other_folders)])
    if found := shutil.which(name, path=folders):
        return found
    raise Missing(name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def listening(command, port):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            while not accepts(port):
                if server.poll() is not None:
                    raise RuntimeError(f"{command[0]} did not start")
                time.sleep(0.05)
            yield server
        finally:
            server.terminate()


def accepts(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@dataclasses.dataclass
class Traffic:
    requests: int
    urls: int
    body_bytes: int


class Nginx:
    """Serves one `server` block on `port`, and logs every request."""

    def __init__(self, folder, servers, port, directives):
        self.log = folder / "access.log"
        needs_echo = "echo" in directives
        if needs_echo and not os.path.exists(ECHO_MODULE):
            raise Missing("nginx's echo module")
        temporaries = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        config = folder / "nginx.conf"
        config.write_text(f"""
            {f"load_module {ECHO_MODULE};" if needs_echo else ""}
            user {getpass.getuser()}; daemon off; master_process off; pid {folder}/nginx.pid;
            worker_rlimit_nofile 8192; events {{ worker_connections 4096; }}
            http {{
                types {{ text/html html; text/css css; text/javascript js; image/svg+xml svg; }}
                default_type application/octet-stream; charset utf-8;
                sendfile on; tcp_nopush on; keepalive_requests 10000000;
                {" ".join(f"{name}_temp_path {folder}/temporary;" for name in temporaries)}
                log_format counted '$body_bytes_sent $server_addr$request_uri';
                access_log {self.log} counted buffer=256k;
                server {{ {directives} }}
            }}""")
        command = [program("nginx", "/usr/sbin"), "-c", config, "-e", folder / "error.log"]
        self.process = servers.enter_context(listening(command, port))

    def traffic(self):
        """What has been asked of it since the last call."""
        # It writes out its buffer before it opens a new log.
        closed = self.log.rename(self.log.with_suffix(".closed"))
        self.process.send_signal(signal.SIGUSR1)
        while not self.log.exists():
            time.sleep(0.01)
        time.sleep(0.05)
        requests, urls, body_bytes = 0, set(), 0
        with closed.open("rb") as lines:
            for line in lines:
                size, url = line.split(b" ", 1)
                requests += 1
                body_bytes += int(size)
                urls.add(url)
        return Traffic(requests, len(urls), body_bytes)


def mongodb(folder, servers, installed):
    """Starts a server with its default settings, and returns its URI."""
    data, port = folder / "mongodb", free_port()
    data.mkdir()
    command = [program("mongod", installed), "--dbpath", data, "--nounixsocket"]
    servers.enter_context(listening([*command, "--bind_ip", "127.0.0.1", "--port", str(port)], port))
    return f"mongodb://127.0.0.1:{port}"


def silent_host(servers, address, port):
    """Takes connections, and never says a word."""
    servers.enter_context(socket.create_server((address, port), backlog=4096))


def certificate(folder):
    """Makes `ca.pem`, and `site.pem` with `site.key` for 127.0.0.1."""

    def make(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = [program("openssl"), "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem"]
        subprocess.run([*command, *options], cwd=folder, check=True, capture_output=True)

    make("ca")
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost", "-addext", "basicConstraints=CA:FALSE"]
    make("site", "-CA", "ca.pem", "-CAkey", "ca.key", *extensions)
