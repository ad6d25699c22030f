FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN ./dev package

FROM debian:12-slim
# The IDs are fixed, so that a volume stays readable from one image to the next.
RUN --mount=from=build,source=/src/build/release/packages,target=/packages \
    groupadd --system --gid 999 keybell \
    && useradd --system --uid 999 --gid keybell --home-dir /data --shell /usr/sbin/nologin keybell \
    && apt-get update \
    && apt-get install --yes --no-install-recommends /packages/keybell_*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o keybell -g keybell -m 0750 /data
COPY --chown=999:999 --chmod=0640 packaging/container.conf /etc/keybell/keybell.conf

USER 999:999
WORKDIR /data
VOLUME /data
EXPOSE 6379
ENTRYPOINT ["keybell-server", "/etc/keybell/keybell.conf"]
