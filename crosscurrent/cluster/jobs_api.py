"""Reaching a cluster's Jobs API, with its failures put in plain words."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from crosscurrent.cluster.connection import require_listening
from crosscurrent.errors import CrosscurrentError, UserError

if TYPE_CHECKING:
    from ray.job_submission import JobSubmissionClient

ANSWER_SECONDS = 40  # a head that has lost power closes no connection
_EXAMPLE = "such as http://head:8265"
_CHATTY_LOGGERS = ("ray.dashboard.modules.dashboard_sdk", "ray.dashboard.modules.job.sdk", "ray._private.runtime_env")
_OVERRIDING_VARIABLES = ("RAY_API_SERVER_ADDRESS", "RAY_ADDRESS")


def connect(address: str) -> "JobSubmissionClient":
    """Return a client. Ray finds the token itself: in RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH or ~/.ray/auth_token."""
    url = address if "://" in address else f"http://{address}"
    if urlsplit(url).scheme not in ("http", "https") or "@" in url:
        raise UserError(f"the address must be that of Ray's dashboard, with no credentials in it, {_EXAMPLE}")
    require_listening(url, default_port=443 if url.startswith("https") else 80)
    from ray.job_submission import JobSubmissionClient

    class Client(JobSubmissionClient):
        def _do_request(self, method: str, endpoint: str, **options: Any) -> Any:
            # Ray sets no timeout. Starting or stopping a job takes the head longer than a question does.
            options.setdefault("timeout", ANSWER_SECONDS * (1 if method == "GET" else 5))
            return super()._do_request(method, endpoint, **options)

    for name in _CHATTY_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING)
    # Ray would let these take the place of the address that it is given.
    hidden = {name: os.environ.pop(name) for name in _OVERRIDING_VARIABLES if name in os.environ}
    try:
        with plain_errors(address):
            return Client(url)
    except UserError:
        raise
    except (ValueError, KeyError, CrosscurrentError) as error:
        raise UserError(f"{address} is not Ray's Jobs API. Give the dashboard's address, {_EXAMPLE}") from error
    finally:
        os.environ.update(hidden)


@contextmanager
def plain_errors(address: str) -> Iterator[None]:
    from aiohttp import ClientError
    from ray.exceptions import AuthenticationError
    from requests import Timeout

    try:
        yield
    except AuthenticationError as error:
        raise UserError(
            f"the cluster at {address} wants another token. Put it in RAY_AUTH_TOKEN, "
            "or set RAY_AUTH_MODE=disabled if the cluster has none."
        ) from error
    except Timeout as error:
        raise CrosscurrentError(f"the cluster at {address} does not answer. Its head may be down.") from error
    except (OSError, RuntimeError, ClientError) as error:
        reason = str(error).strip().rpartition("\n")[2]
        raise CrosscurrentError(f"the request to the cluster at {address} failed: {reason}") from error
