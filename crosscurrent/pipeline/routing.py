"""Sends each of a round's documents to its sampler."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosscurrent.actors.messages import Delivery, Order
from crosscurrent.actors.pooling import POOL, unpooled
from crosscurrent.pipeline.progress import JobProgress


class Routes(NamedTuple):
    orders: list[Order]
    accepted: Counter[str]  # documents, by source
    unpooled: set[str]


def route(deliveries: Sequence[Delivery], progress: JobProgress) -> Routes:
    """Route documents to source actors, numbered in the order of their shards whoever read them."""
    places = [(parcel, part) for parcel, each in enumerate(deliveries) for part in range(len(each.headers))]
    places.sort(key=lambda place: deliveries[place[0]].headers[place[1]].shard)
    headers = [deliveries[parcel].headers[part] for parcel, part in places]
    if not headers:
        return Routes([], Counter(), set())
    next_number, numberings = progress.total_documents, progress.count(headers)
    routes = Routes([], Counter(), unpooled(progress.deduplicator.documents))
    for (parcel, part), header, (sequence, namesakes) in zip(places, headers, numberings, strict=True):
        is_accepted = sequence >= 0
        numbers = next_number + is_accepted.cumsum() - 1
        next_number += int(is_accepted.sum())
        accepted = np.bincount(header.source_indices[is_accepted], minlength=len(header.sources))
        routes.accepted.update({source: n for source, n in zip(header.sources, accepted.tolist(), strict=True) if n})
        samplers = [source if source in routes.unpooled else POOL for source in header.sources]
        for index, name in enumerate(dict.fromkeys(samplers or [POOL])):
            own = np.flatnonzero(np.array([each == name for each in samplers], bool)[header.source_indices])
            key = (name, header.shard.shard)
            order = Order(key, parcel, part, own, sequence[own], numbers[own], namesakes[own], with_rejects=not index)
            routes.orders.append(order)
    return routes
