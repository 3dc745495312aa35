FROM dogfood-base:local

COPY agent /opt/demo/agent
