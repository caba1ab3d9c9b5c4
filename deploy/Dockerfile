# The image of every service. It serves models, and has no torch to train networks with.
FROM python:3.11.14-slim-bookworm AS runtime

FROM runtime AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/edgelife \
    && /opt/edgelife/bin/pip install --constraint constraints.txt ".[fleet,mqtt,notify,opcua,postgres,s3]"

FROM runtime
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/edgelife --no-create-home edgelife \
    && install -d -o edgelife -g edgelife \
        /var/lib/edgelife/state /var/lib/edgelife/models /var/cache/edgelife
COPY --from=build /opt/edgelife /opt/edgelife
ENV PATH=/opt/edgelife/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/edgelife \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /var/lib/edgelife
CMD ["edgelife", "--help"]
