import secrets
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from harness.servers import BUCKET, seaweedfs
from tests.cluster.nodes import Cluster


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as variables:
        yield variables


@pytest.fixture
def s3_output(s3_server):
    return f"s3://{BUCKET}/{secrets.token_hex(4)}/news"


@pytest.fixture(scope="module")
def cluster(request):
    """A head and two workers, whose environment leads to the S3 server if there is one."""
    variables = request.getfixturevalue("s3_server") if shutil.which("weed") else {}
    # A short path, since Ray's sockets lie under it.
    with (
        tempfile.TemporaryDirectory(prefix="cc", dir="/tmp", ignore_cleanup_errors=True) as home,
        closing(Cluster(Path(home), variables)) as cluster,
    ):
        cluster.add_worker()
        cluster.add_worker()
        yield cluster
