# For check.sh where builds have no network: the base image, plus a node that the host fetched from conda-forge.
FROM dogfood-base:local

COPY bin/node /opt/node/bin/node
COPY lib /opt/node/lib
# That build looks for its OpenSSL settings in the folder where the host installed it.
ENV PATH=/opt/node/bin:$PATH OPENSSL_CONF=/dev/null
