import json
import os
import re
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from support import BHAVA, encode_audio
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from bhava.server.app import create_app
from bhava.server.run import Server, bind
from bhava.server.settings import Limits, Settings


class Client(httpx.Client):
    """Talks to one test server on 127.0.0.1."""

    def __init__(self, port):
        super().__init__(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        self.port = port

    def upload(self, route, audio, *, name="call.wav", headers=None, **params):
        parts = {key: (key, params.pop(key)) for key in ("voice", "turns") if key in params}
        return self.post(route, params=params, files={"file": (name, audio), **parts}, headers=headers)

    def connect(self, query="", **settings):
        url = f"ws://127.0.0.1:{self.port}/v1/stream?{query}"
        return connect(url, proxy=None, max_queue=None, **settings)

    def stream(self, messages, query="", **settings):
        """Everything that the server says to `messages`, and the code that it closes with."""
        with self.connect(query, **settings) as socket:
            answers = []
            try:
                for message in messages:
                    socket.send(message)
            except ConnectionClosed:
                pass
            try:
                while True:
                    answers.append(json.loads(socket.recv(60)))
            except ConnectionClosed as closed:
                return answers, closed.rcvd.code

    def metric(self, name):
        found = re.search(rf"^{re.escape(name)} (\S+)$", self.get("/metrics").text, re.MULTILINE)
        return float(found[1]) if found else 0.0

    def wait_for(self, name, condition):
        deadline = time.monotonic() + 60
        while not condition(value := self.metric(name)):
            assert time.monotonic() < deadline, f"{name} stays at {value}"
            time.sleep(0.02)


@contextmanager
def _serving(recognizer, *, token=None, hosts=(), **limits):
    server = Server(
        create_app(recognizer, Settings(token=token, hosts=frozenset(hosts), limits=Limits(**limits)))
    )
    with bind("127.0.0.1", 0) as listener, Client(listener.getsockname()[1]) as client:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield client
        finally:
            server.should_exit = True
            thread.join(30)


@pytest.fixture(scope="session")
def client(recognizer):
    """A server with the default settings, on a thread."""
    with _serving(recognizer) as client:
        yield client


@pytest.fixture
def serve(recognizer):
    """Starts a server with a `token`, `hosts` or other limits."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(_serving(recognizer, **settings))


@pytest.fixture
def serve_command():
    """Starts `bhava serve` itself, and gives the process and a client."""
    with ExitStack() as stack:

        def start(*flags, **variables):
            pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
            command = [*BHAVA, "serve", "--port", "0", *map(str, flags)]
            environment = {**os.environ, "BHAVA_TOKEN": "", **variables}
            process = stack.enter_context(subprocess.Popen(command, env=environment, text=True, **pipes))
            stack.callback(process.kill)
            port = re.search(r"http://127\.0\.0\.1:(\d+)/", process.stderr.readline())[1]
            return process, stack.enter_context(Client(int(port)))

        yield start


@pytest.fixture(scope="session")
def clip(speech_samples):
    """Two phrases, as WAV."""
    return encode_audio(speech_samples[:110_000])


@pytest.fixture(scope="session")
def pcm(speech_samples):
    """The samples of `clip`."""
    return encode_audio(speech_samples[:110_000], kind="s16le", codec="pcm_s16le")


@pytest.fixture(scope="session")
def voice(recognizer, speech):
    return recognizer.enroll(speech, neutral=True)
