# Gemini CLI, at the version in package.json. BASE needs node, git, bash, and whatever your fixtures' tests need.
ARG BASE=dogfood-base:local
FROM ${BASE}

# Where builds have no network, run the npm install on the host first: node_modules is then copied in.
WORKDIR /opt/agent
COPY . .
RUN test -d node_modules || npm install --ignore-scripts --no-audit --no-fund
RUN ln -s /opt/agent/node_modules/.bin/gemini /usr/local/bin/gemini
