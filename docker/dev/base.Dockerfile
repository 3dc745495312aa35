# dogfood-base:local. lib/bootstrap-base.sh makes the same image where no registry can be reached.
FROM node:22-bookworm-slim

RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git procps python3 ripgrep \
 && rm -rf /var/lib/apt/lists/*

ENV LANG=C.UTF-8
# The node image's entrypoint hands an unknown command to node, which would disguise a missing program.
ENTRYPOINT []
CMD ["bash"]
