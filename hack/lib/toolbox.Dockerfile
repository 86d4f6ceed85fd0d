# What hack/toolbox runs commands in: Debian with root and micromamba, like the machine that the tests are run on.

FROM docker.io/library/golang:1.26-bookworm AS kind
RUN CGO_ENABLED=0 GOBIN=/out go install sigs.k8s.io/kind@v0.31.0

FROM docker.io/library/docker:28.2.2-cli AS docker
FROM docker.io/mambaorg/micromamba:2 AS micromamba

FROM docker.io/library/debian:bookworm-slim
# Java's package fails to install where a slim image lacks the folder of manual pages.
RUN mkdir -p /usr/share/man/man1 \
  && apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git iproute2 kcat make maven openssl procps \
  && rm -rf /var/lib/apt/lists/*
COPY --from=docker /usr/local/bin/docker /usr/local/bin/
COPY --from=docker /usr/local/libexec/docker/cli-plugins/docker-buildx /usr/local/libexec/docker/cli-plugins/
COPY --from=micromamba /bin/micromamba /usr/local/bin/

# conda-forge does not build these three for Arm, so hack/tools takes them from here.
COPY --from=kind /out/kind /opt/tools/kind/
RUN mkdir /opt/tools/kcat /opt/tools/maven && ln -s /usr/bin/kcat /opt/tools/kcat && ln -s /usr/bin/mvn /opt/tools/maven
ENV OUTBOX_RELAY_PREINSTALLED=/opt/tools

# The checkout belongs to another user than the container's.
RUN git config --system safe.directory '*'
ENV LANG=C.UTF-8 \
  OUTBOX_RELAY_TOOLS=/var/cache/outbox-relay/tools \
  MAMBA_ROOT_PREFIX=/var/cache/outbox-relay/mamba \
  npm_config_cache=/var/cache/outbox-relay/npm
