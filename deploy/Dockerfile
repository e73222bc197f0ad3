# From the root of the repository: docker build -f deploy/Dockerfile -t crosscurrent .
FROM python:3.11-slim-bookworm

# KubeRay's health probes may call wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 crosscurrent \
    && install -d -o crosscurrent /runs

ARG EXTRAS=s3,rjieba
COPY pyproject.toml README.md requirements-dev.txt /src/
COPY crosscurrent /src/crosscurrent
# numba ignores compiled kernels in a folder that it cannot write to.
RUN pip install --no-cache-dir -c /src/requirements-dev.txt "/src[$EXTRAS]" \
    && find /usr/local/lib/python3.11/site-packages/crosscurrent/models -name __pycache__ -exec chown 1000 {} +

USER 1000
WORKDIR /home/crosscurrent
ENV RAY_USAGE_STATS_ENABLED=0

# Compiles the kernels. The demo does so through Ray, whose read-only arrays need versions of their own.
RUN crosscurrent demo --out warm/lift \
    && crosscurrent fit /src/crosscurrent/sample/wire.jsonl --out warm/mcdmafp --model mcdmafp --topics 5 \
    && crosscurrent fit /src/crosscurrent/sample/wire.jsonl --out warm/blda --model blda --topics 5 \
    && crosscurrent fit /src/crosscurrent/sample/wire.jsonl --out warm/rhdp --model rhdp \
    && rm -r warm

CMD ["crosscurrent", "--help"]
