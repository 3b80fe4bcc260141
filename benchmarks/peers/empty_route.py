"""The least that FastAPI can do: `uvicorn benchmarks.peers.empty_route:app`."""

from fastapi import FastAPI

app = FastAPI()


@app.get("/")
async def nothing() -> dict[str, str]:
    return {}
