import pytest
from hypothesis import settings

from crosscurrent.cluster.embedded import embedded_ray
from harness.kafka_broker import broker  # noqa: F401
from tests.feed_server import feed_server  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def ray_session():
    """One embedded Ray for the whole test run. Modules that import Ray must be imported only after it has started."""
    with embedded_ray():
        yield
