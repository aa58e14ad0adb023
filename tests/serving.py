"""A gateway on a port of its own, as `multidraft serve` starts it."""

import httpx


class Served:
    def __init__(self, world, **options):
        self.process = world.start("multidraft", "serve", "--port", 0, **options)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        _, *self.links = (self.process.stderr.readline().split()[-1] for _ in range(3))
        self.token, self.read_token = (link.partition("#token=")[2] for link in self.links)
        self.http = self.client(self.token)

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def ask(self, text, **more):
        return self.http.post("/api/requests?wait=60", json={"text": text, **more}).json()
