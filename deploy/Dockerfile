# From the repository's root: docker build -f deploy/Dockerfile -t primd:0.2.0 .

FROM condaforge/miniforge3:25.3.1-0 AS build
WORKDIR /src
COPY . .
# The cache keeps the toolchain and the compiler's results from one build to the next.
RUN --mount=type=cache,target=/root/.cache/primd,sharing=locked \
    PRIMD_PRESET=release ./dev package --no-wheel

# `--build-context archive=FOLDER` replaces this stage, and so skips the one above.
FROM scratch AS archive
COPY --from=build /src/build/release/primd-*-linux-x86_64.tar.xz /

FROM debian:13-slim AS unpack
RUN apt-get update && apt-get install --yes --no-install-recommends xz-utils
COPY --from=archive /primd-*-linux-x86_64.tar.xz /archive/
WORKDIR /opt/primd
RUN tar --extract --strip-components=1 --file /archive/*.tar.xz

FROM debian:13-slim
COPY --from=unpack /opt/primd /opt/primd
ENV PATH=/opt/primd/bin:/usr/sbin:/usr/bin:/sbin:/bin
# Beyond loopback, so the daemon starts only with credentials or --insecure.
ENV PRIMD_LISTEN=0.0.0.0:50051
ENV PRIMD_METRICS_LISTEN=0.0.0.0:9464
# NVIDIA_VISIBLE_DEVICES stays unset, so that a container sees only the GPUs that it was given.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Where some device plugins mount the driver, without telling the loader.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
# A new volume takes this folder's owner.
RUN install --directory --owner=65532 --group=65532 --mode=0700 /var/lib/primd
VOLUME /var/lib/primd
ENV PRIMD_STATE_DIR=/var/lib/primd/state
# A number, because Kubernetes cannot tell that a name is not root.
USER 65532:65532
EXPOSE 50051 9464
ENTRYPOINT ["/opt/primd/bin/primd"]
