"""Blocking calls, made from the event loop."""

import asyncio
from collections.abc import Callable
from typing import Any

from service.resources.spool import Spool


async def run_in_thread[T](function: Callable[..., T], *arguments: Any) -> T:
    """Return the function's result. A cancellation waits for the function, so that cleanup never overlaps it."""
    future = asyncio.get_running_loop().run_in_executor(None, function, *arguments)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.gather(future, return_exceptions=True)
        raise


def close_spool(spool: Spool) -> None:
    """Close the spool, and its file in a thread: freeing a large file's pages takes tens of milliseconds."""
    file, spool.file = spool.file, None
    spool.close()
    if file:
        asyncio.get_running_loop().run_in_executor(None, file.close)
