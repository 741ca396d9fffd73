"""A client of `serve`: `jobs.py captures|statuses|checks|starts PROGRAM URL COUNT [SERVE OPTIONS]`.

It starts the server, posts the jobs, and ends when each has called back as completed. `checks` posts
one job with that many URLs. `starts` is what the captures are compared with: Chromium started for each, as many at once as `serve` has tabs.
"""

import asyncio
import json
import os
import sys
import tempfile

MODE, PROGRAM, URL, COUNT, *OPTIONS = sys.argv[1:]
COUNT = int(COUNT)
CLIENTS = 50
TABS = 8


async def read_message(reader):
    head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
    length = int(head.split("content-length:")[1].split()[0])
    return head, json.loads(await reader.readexactly(length))


async def post_jobs(port, kind, order, count):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    body = json.dumps(order)
    head = f"POST /api/v1.0/{kind} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    ids = []
    for _ in range(count):
        writer.write(f"{head}\r\n\r\n{body}".encode())
        answer, record = await read_message(reader)
        assert " 201 " in answer, record
        ids.append(record["id"])
    return ids


async def through_server(folder):
    ended = asyncio.Queue()

    async def take_callback(reader, writer):
        ended.put_nowait((await read_message(reader))[1])
        writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        writer.close()

    listener = await asyncio.start_server(take_callback, "127.0.0.1", 0, backlog=1024)
    flags = ["--listen", "127.0.0.1:0", "--allow-private", "--delay", "0", "--max-jobs", str(COUNT), "--files", folder]
    flags += OPTIONS or ["--store", f"{folder}/jobs.db"]
    server = await asyncio.create_subprocess_exec(PROGRAM, "serve", *flags, stderr=asyncio.subprocess.PIPE)
    try:
        port = int((await server.stderr.readline()).rsplit(b":", 1)[1])
        callback = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/"
        if MODE == "checks":
            document = [{"url": f"{URL}?{number}"} for number in range(COUNT)]
            await post_jobs(port, "check", {"document": document, "callback": callback}, 1)
            assert len((await asyncio.wait_for(ended.get(), 60))["success"]) == COUNT
            return
        order = {"url": URL, "status_only": MODE == "statuses", "callback": callback}
        posted = await asyncio.gather(*(post_jobs(port, "capture", order, COUNT // CLIENTS) for _ in range(CLIENTS)))
        waiting = {number for ids in posted for number in ids}
        assert len(waiting) == COUNT
        while waiting:
            record = await asyncio.wait_for(ended.get(), 60)
            assert (record["capture_status"], record["retry"]) == ("COMPLETED", 0), record
            waiting.remove(record["id"])
    finally:
        server.terminate()
        await server.communicate()


async def start_for_each(folder):
    tabs = asyncio.Semaphore(TABS)
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--window-size=1280,800"]
    flags += ["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    # As `serve` has them, since they save it time too.
    flags += ["--disable-features=InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,"
              "WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIOmniboxPopup,WebUIReloadButton"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []

    async def capture(number):
        own = [f"--user-data-dir={folder}/{number}", f"--screenshot={folder}/{number}.png", URL]
        async with tabs:
            browser = await asyncio.create_subprocess_exec(PROGRAM, *flags, *own, stderr=asyncio.subprocess.DEVNULL)
            await browser.wait()
        assert os.path.getsize(f"{folder}/{number}.png") > 0

    await asyncio.gather(*map(capture, range(COUNT)))


with tempfile.TemporaryDirectory() as scratch:
    asyncio.run((start_for_each if MODE == "starts" else through_server)(scratch))
