# dogfood-runners:local, on an engine whose builds have a network.
FROM dogfood-base:local

RUN apt-get update \
 && apt-get install -y --no-install-recommends golang-go python3-pytest \
 && rm -rf /var/lib/apt/lists/*

# Node looks for packages in every parent folder, so /node_modules serves /workspace.
# The manifest stays out of /, where npm and jest would take it for the project's own.
COPY package.json package-lock.json /tmp/runners/
RUN cd /tmp/runners \
 && npm ci --ignore-scripts --no-audit --no-fund --cache /tmp/runners/cache \
 && mv node_modules /node_modules \
 && rm -rf /tmp/runners

ENV PATH=$PATH:/node_modules/.bin
