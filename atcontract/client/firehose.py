"""Reading com.atproto.sync.subscribeRepos, with a deadline on every wait."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from weakref import WeakSet

from atcontract.client.account import Account, Written
from atcontract.client.deadline import progress_within
from atcontract.client.endpoints import SUBSCRIBE_REPOS
from atcontract.client.errors import BrokenPrerequisite, Inconclusive, NoAnswer
from atcontract.client.event import Event
from atcontract.client.exchange import Exchange
from atcontract.client.memory import letting_go
from atcontract.client.socket import Message, Socket
from atcontract.client.tasks import cancel_all
from atcontract.client.xrpc import Xrpc

# How much is kept decoded, how much more as bytes for `follow` to look back at, and how much
# one feed may hold.
MAX_RECENT_BYTES = 16 * 2**20
MAX_OLDER_BYTES = 48 * 2**20
MAX_FEED_BYTES = 64 * 2**20
# Connections in a row that may end without bringing anything new.
_MAX_RECONNECTIONS = 5
# Reading buffered frames never yields by itself, so a flood would starve every other check.
_READS_PER_TURN = 32
# What an event costs in memory beyond its frame, roughly.
_EVENT_OVERHEAD = 2048
_FRAME_OVERHEAD = 256
# A wait lasts at least this many times as long as the slowest one that succeeded.
_LAG_MARGIN = 3
# How many times a wait starts again while the stream is still working through a backlog.
_MAX_EXTENSIONS = 4
# Fewer events during a whole wait are no backlog, whatever their times say.
_BACKLOG_EVENTS = 50
# How long after answering a write a server may take to put it on the stream.
_SLACK = 1.0

Match = Callable[[Event], object]
Look = Callable[[], Event | None]


class Subscription:
    """One connection, read event by event."""

    def __init__(self, socket: Socket) -> None:
        self.socket = socket
        self.ended = False
        self._reads = 0

    async def next(self, within: float | None) -> Event | None:
        """None if the connection has `ended`, or if no frame is on its way when time is up."""
        if self.ended or (within is not None and within <= 0):
            return None
        self._reads += 1
        if self._reads % _READS_PER_TURN == 0:
            await asyncio.sleep(0)
        try:
            async with progress_within(within) as watch:
                watch(self.socket.connection)
                message = await self.socket.receive()
        except TimeoutError:
            return None
        self.ended = message is None
        with letting_go():
            return self._event(message) if message else None

    def _event(self, message: Message) -> Event:
        event = Event.read(message, self.socket.handshake)
        self.socket.memory.hold(event, event.data, [event.header, event.payload])
        return event

    async def events(self, within: float) -> AsyncIterator[Event]:
        """Events until the connection ends or `within` seconds have passed in all."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + within
        while event := await self.next(deadline - clock()):
            yield event


@asynccontextmanager
async def subscribe(server: Xrpc, cursor: int | None = None) -> AsyncIterator[Subscription]:
    async with server.subscribe(SUBSCRIBE_REPOS, {"cursor": cursor}) as socket:
        yield Subscription(socket)


def _shows(event: Event, written: Written) -> bool:
    return event.announces(written.commit) or written.path in event.paths


class Feed:
    """One account's events, in order of arrival. It fills for as long as it is referred to."""

    def __init__(self, firehose: "Firehose", did: str) -> None:
        self.did = did
        self.events: list[Event] = []
        self._firehose = firehose
        self._changed = asyncio.Event()
        self._drained = 0
        self._bytes = 0
        self._problem: Exception | None = None

    async def wait(self, match: Match, within: float | None = None) -> Event | None:
        """The first event that matches, past or to come. None if there is none in time."""
        looked = 0

        def found() -> Event | None:
            nonlocal looked
            unseen, looked = self.events[looked:], len(self.events)
            event = next(filter(match, unseen), None)
            if event is None and self._problem:
                raise self._problem
            return event

        # It is woken by its own events alone, as a busy stream has hundreds a second.
        if within is None:
            return await self._firehose._wait_patiently(found, self._changed)
        return await self._firehose._wait(found, self._changed, within)

    async def commit(self, cid: str) -> Event | None:
        """The #commit event that announces a commit."""
        return await self.wait(lambda event: event.announces(cid))

    async def drain(self, writer: Account) -> list[Event]:
        """Everything that has happened to the account since the last `drain`.

        `writer` writes a sentinel record, and its arrival shows that nothing earlier is still on
        its way. It may be this account or any other active one. The sentinel is left out.
        """
        sentinels = self._firehose.follow(writer.did)
        sent = [await writer.write()]
        if not await self._firehose.is_flowing():
            # A server may complete the handshake some time before it starts to pass events on.
            sent.append(await writer.write())
        sentinel = await sentinels.wait(lambda event: _shows(event, sent[-1]))
        if sentinel is None:
            raise Inconclusive("a write did not reach the firehose in time")
        if self._problem:
            raise self._problem
        arrived = [e for e in self.events[self._drained :] if e.number <= sentinel.number]
        self._drained += len(arrived)
        return [event for event in arrived if not any(_shows(event, each) for each in sent)]

    def _offer(self, event: Event) -> None:
        if event.problem and self.did.encode() in event.data:
            self._problem = BrokenPrerequisite(
                f"needs a firehose that can be read: {event.problem}"
            )
        elif event.did == self.did:
            self._bytes += _cost(event)
            if self._bytes <= MAX_FEED_BYTES:
                self.events.append(event)
            else:
                self._problem = Inconclusive(f"{self.did} sent over {MAX_FEED_BYTES:,} bytes")
        else:
            return
        _wake(self._changed)


class Firehose:
    """A live subscription that many share. It resumes if the server drops the connection."""

    def __init__(self, server: Xrpc, timeout: float) -> None:
        self.recent: deque[Event] = deque()
        self.followed: set[str] = set()
        self.observers: list[Callable[[Event], None]] = []
        # The highest sequence number so far.
        self.seq: int | None = None
        # The longest that an event is known to have taken to arrive, in seconds.
        self.lag = 0.0
        self._server = server
        self._timeout = timeout
        self._older: deque[tuple[int, str | None, bytes, Exchange]] = deque()
        self._older_bytes = 0
        # The least by which an event's arrival has followed its time. It includes clock skew.
        self._least_delay = math.inf
        self._count = 0
        self._recent_bytes = 0
        self._feeds: WeakSet[Feed] = WeakSet()
        self._changed = asyncio.Event()
        self._problem: Exception | None = None
        self._seems_dead = False

    def mark(self) -> int:
        """The present position. Events of earlier writes may still be on their way."""
        return self._count

    def follow(self, did: str, since: int | None = None) -> Feed:
        """The account's events from now on, or from an earlier `mark`."""
        feed = Feed(self, did)
        if since is not None:
            if since < self._count - len(self.recent) - len(self._older):
                raise Inconclusive("the firehose is too busy to look back as far as was needed")
            for number, owner, data, handshake in self._older:
                if number > since and owner in (did, None):
                    event = Event.read(Message(data, binary=True), handshake)
                    event.number = number
                    feed._offer(event)
            for event in self.recent:
                if event.number > since:
                    feed._offer(event)
        self._feeds.add(feed)
        self.followed.add(did)
        return feed

    async def is_flowing(self) -> bool:
        """Whether any event has arrived, or does so shortly."""
        if not self._count:
            await self.wait_for(lambda: next(iter(self.recent), None), self._timeout / 5)
        return self._count > 0

    async def wait_for(self, look: Look, within: float) -> Event | None:
        """Call `look` after each arrival, until it finds an event or time is up."""
        return await self._wait(look, self._changed, within)

    async def _wait_patiently(self, look: Look, changed: asyncio.Event) -> Event | None:
        """Wait for the time limit, and longer where this stream's events are known to be late."""
        began = time.time()
        for _ in range(_MAX_EXTENSIONS + 1):
            count = self._count
            limit = self._timeout / 5 if self._seems_dead and not count else self._timeout
            event = await self._wait(look, changed, limit)
            while not event and (rest := began + _LAG_MARGIN * self.lag - time.time()) > 0:
                event = await self._wait(look, changed, rest)
            if event:
                self.lag = max(self.lag, min(time.time() - began, self._timeout))
                return event
            if self._count - count < _BACKLOG_EVENTS or not self._is_behind(began):
                self._seems_dead = True
                return None
        raise Inconclusive("the firehose carries more than this link could bring in time")

    async def _wait(self, look: Look, changed: asyncio.Event, within: float) -> Event | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(within):
                while (event := look()) is None:
                    if self._problem:
                        raise self._problem
                    await changed.wait()
                return event
        return look()

    def _is_behind(self, moment: float) -> bool:
        """Whether the latest event to arrive was sent before that moment, or barely after it."""
        sent = self.recent[-1].time if self.recent else None
        return sent is not None and sent.timestamp() + self._least_delay < moment + _SLACK

    async def _read(self, subscription: Subscription, held: AsyncExitStack) -> None:
        resumed_at, fruitless = None, 0
        try:
            while fruitless < _MAX_RECONNECTIONS:
                before = self.seq
                while event := await subscription.next(None):
                    # Servers differ on whether a replay includes the cursor's own event.
                    if resumed_at is None or event.seq != resumed_at:
                        self._add(event)
                fruitless = fruitless + 1 if self.seq == before else 0
                resumed_at = self.seq
                await held.aclose()
                subscription = await held.enter_async_context(subscribe(self._server, resumed_at))
            raise NoAnswer("the server keeps closing the firehose")
        except Exception as problem:
            self._problem = problem
            for changed in (self._changed, *(feed._changed for feed in self._feeds)):
                _wake(changed)

    def _add(self, event: Event) -> None:
        event.number = self._count = self._count + 1
        if event.seq is not None:
            self.seq = max(event.seq, self.seq or 0)
        self.recent.append(event)
        self._recent_bytes += _cost(event)
        while self._recent_bytes > MAX_RECENT_BYTES:
            self._age(self.recent.popleft())
        if sent := event.time:
            self._least_delay = min(self._least_delay, time.time() - sent.timestamp())
        for feed in self._feeds:
            feed._offer(event)
        for observe in self.observers:
            observe(event)
        _wake(self._changed)

    def _age(self, event: Event) -> None:
        self._recent_bytes -= _cost(event)
        self._older.append((event.number, event.did, event.data, event.handshake))
        self._older_bytes += len(event.data) + _FRAME_OVERHEAD
        while self._older_bytes > MAX_OLDER_BYTES:
            self._older_bytes -= len(self._older.popleft()[2]) + _FRAME_OVERHEAD


@asynccontextmanager
async def open_firehose(server: Xrpc, timeout: float) -> AsyncIterator[Firehose]:
    """Subscribe from the live position. `timeout` is the default limit of a wait, in seconds."""
    firehose = Firehose(server, timeout)
    async with AsyncExitStack() as held:
        subscription = await held.enter_async_context(subscribe(server))
        reader = asyncio.create_task(firehose._read(subscription, held))
        try:
            yield firehose
        finally:
            await cancel_all(reader)


def _wake(waiters: asyncio.Event) -> None:
    waiters.set()
    waiters.clear()


def _cost(event: Event) -> int:
    return 2 * len(event.data) + _EVENT_OVERHEAD
