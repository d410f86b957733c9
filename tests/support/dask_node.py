"""A real Dask scheduler, or a worker for the scheduler named in the arguments, on loopback only."""

import asyncio
import os
import sys
import threading

HOST = "127.0.0.1"


def enforce_loopback(event, args):
    # Without a host, Dask detects its address by connecting a socket to a public IP address.
    if event in ("socket.connect", "socket.bind", "socket.sendto") and args[1][0] != HOST:
        raise RuntimeError(f"{event} to {args[1]}")


async def main(protocol, scheduler=None):
    from distributed import Scheduler, Worker

    options = {"host": HOST, "port": 0, "protocol": protocol, "dashboard": False}
    options["dashboard_address"] = f"{HOST}:0"
    node = Worker(scheduler, nthreads=1, **options) if scheduler else Scheduler(**options)
    async with node:
        print(node.address, flush=True)
        await node.finished()


def exit_on_stdin_close():
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    sys.addaudithook(enforce_loopback)
    threading.Thread(target=exit_on_stdin_close, daemon=True).start()
    asyncio.run(main(*sys.argv[1:]))
