# dogfood-rust:local, on an engine whose builds have a network. Its shell is BusyBox, as in many small images.
FROM debian:bookworm-slim

RUN apt-get update \
 && apt-get install -y --no-install-recommends cargo busybox \
 && rm -rf /var/lib/apt/lists/* \
 && ln -sf busybox /bin/sh
