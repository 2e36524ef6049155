"""A request's uploaded files as recordings, a voice and turns. Nothing here takes a path."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, TypeVar

from fastapi import File, Request, UploadFile
from starlette.exceptions import HTTPException

from bhava.audio.decode import Recording
from bhava.audio.samples import Floats, check_duration
from bhava.files import decode_text
from bhava.inference.pipeline import Pipeline
from bhava.inference.turns import TurnTable
from bhava.inference.voices import Voice
from bhava.server.queries import Scoring, check_once, check_query
from bhava.server.service import Service, Shared
from bhava.server.settings import MEGABYTE
from bhava.server.workers import Share

Out = TypeVar("Out")


class Upload:
    """One recording, with the files that say how to hear it."""

    def __init__(
        self,
        request: Request,
        service: Shared,
        file: Annotated[UploadFile, File(description="A recording, in any common audio or video format.")],
        voice: Annotated[UploadFile | None, File(description="A voice file from `/v1/enroll`.")] = None,
        turns: Annotated[UploadFile | None, File(description="Speaker turns, in RTTM.")] = None,
    ) -> None:
        self._request, self._service = request, service
        self._file, self._voice, self._turns = file, voice, turns

    async def analyse(self, query: Scoring, work: Callable[[Pipeline, Recording, int], Out]) -> Out:
        """`work` is also given the number of threads that it may use."""
        await check_parts(self._request, once=("file", "voice", "turns"))

        def job(share: Share) -> Out:
            return work(self._pipeline(query), _Uploaded(self._service, self._file, share), share.jobs)

        return await self._service.workers.run(self._request, job)

    def _pipeline(self, query: Scoring) -> Pipeline:
        options = query.options()
        if self._voice:
            options["voice"] = Voice.from_bytes(self._read(self._voice, "voice"))
        if self._turns:
            options["turns"] = TurnTable.parse(decode_text(self._read(self._turns, "turns"), "`turns`"))
        return Pipeline(self._service.model, **options)

    def _read(self, part: UploadFile, name: str) -> bytes:
        limit = self._service.limits.option_file_bytes
        if (part.size or 0) > limit:
            raise HTTPException(413, f"`{name}` is larger than the limit of {limit / MEGABYTE:g} MB.")
        return part.file.read()


class _Uploaded(Recording):
    """Takes turns with other requests as it is read. `earlier` seconds of the limit are already spent."""

    def __init__(self, service: Service, part: UploadFile, share: Share, earlier: float = 0.0) -> None:
        self._limit = service.limits.audio_seconds
        super().__init__(part.file, service.model.spec.front_end.rate, max_seconds=self._limit)
        self.name = part.filename or None
        self._file, self._share, self._earlier = part.file, share, earlier
        self._counter = service.metrics.audio.labels("upload")

    def __iter__(self) -> Iterator[Floats]:
        measured = False
        try:
            for block in super().__iter__():
                self._share.pause()
                check_duration(self._earlier + self.duration, self._limit)
                if not measured and self.duration > (self.claimed or 0) + 1:
                    self._measure()
                    measured = True
                yield block
        finally:
            self._counter.inc(self.duration)

    def _measure(self) -> None:
        """The header hides the length. Decoding alone finds it far sooner than the analysis would."""
        position = self._file.tell()
        self._file.seek(0)
        for _ in Recording(self._file, self.rate, max_seconds=self._limit):
            self._share.pause()
        self._file.seek(position)


def recordings(service: Service, parts: Sequence[UploadFile], share: Share) -> Iterator[Recording]:
    """Several recordings under one limit on duration."""
    earlier = 0.0
    for part in parts:
        yield (recording := _Uploaded(service, part, share, earlier))
        earlier += recording.duration


async def check_parts(request: Request, *, once: Sequence[str] = (), many: Sequence[str] = ()) -> None:
    """FastAPI would pass over an unknown part, and take the last of a repeated one."""
    check_query(request.query_params)
    names = [name for name, _ in (await request.form()).multi_items() if name not in many]
    for name in names:
        if name not in once:
            parts = ", ".join(f"`{part}`" for part in (*once, *many))
            raise HTTPException(
                422, f"The form takes only {parts}, not `{name}`. Options go in the URL, as in ?{name}=..."
            )
    check_once(names)
