"""Tokens for SASL OAUTHBEARER, from an OAuth 2 server's grant of client credentials."""

import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import requests
from kafka.net.sasl.oauth import AbstractTokenProvider
from oauthlib.oauth2 import BackendApplicationClient, OAuth2Error
from requests_oauthlib import OAuth2Session

from crosscurrent.errors import UserError
from crosscurrent.ingest.kafka.errors import BrokerError

_REQUIRED = ("sasl_oauth_token_url", "sasl_oauth_client_id", "sasl_oauth_client_secret")
OAUTH_OPTIONS = (*_REQUIRED, "sasl_oauth_scope", "sasl_oauth_extensions")
_TIMEOUT_SECONDS = 10
_USED_SHARE = 0.8  # of a token's life


class TokenProvider(AbstractTokenProvider):
    def __init__(self, options: Mapping[str, Any]) -> None:
        if not all(map(options.get, _REQUIRED)):
            raise UserError(f"OAUTHBEARER needs the Kafka options {', '.join(_REQUIRED)}.")
        if not str(options["sasl_oauth_token_url"]).startswith("https://"):
            raise UserError("The Kafka option sasl_oauth_token_url must start with https://.")
        if not isinstance(options.get("sasl_oauth_extensions", {}), Mapping):
            raise UserError('The Kafka option sasl_oauth_extensions is a table, such as { logicalCluster = "lkc-1" }.')
        self._options = options
        self._token, self._stale_at = "", 0.0

    def token(self) -> str:
        """Return a token that is still good. Raises BrokerError if the server gives none."""
        if time.monotonic() >= self._stale_at:
            url, client_id, secret = (self._options[name] for name in _REQUIRED)
            scope = self._options.get("sasl_oauth_scope")
            try:
                with OAuth2Session(client=BackendApplicationClient(client_id)) as session:
                    # In the body, since oauthlib refuses a reply whose scope is not the one that it was given.
                    body = urlencode({"scope": scope} if scope else {})
                    granted = session.fetch_token(url, body=body, auth=(client_id, secret), timeout=_TIMEOUT_SECONDS)
            except (OAuth2Error, requests.RequestException) as error:
                cause = error.error if isinstance(error, OAuth2Error) else type(error).__name__
                raise BrokerError(f"The server at sasl_oauth_token_url gives no token ({cause}).") from None
            self._token = granted["access_token"]
            self._stale_at = time.monotonic() + _USED_SHARE * float(granted.get("expires_in", 0))
        return self._token

    def extensions(self) -> Mapping[str, str]:
        return self._options.get("sasl_oauth_extensions", {})
