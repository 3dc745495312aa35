# dogfood-runners:local, from the files that lib/bootstrap-runners.sh prepared on the host.
FROM dogfood-base:local

ADD runners.tar /
# Containers have a read-only root, so pytest would otherwise be compiled again on every run.
RUN python3 -m compileall -q /usr/lib/python3/dist-packages

ENV PATH=$PATH:/node_modules/.bin
