# shellcheck shell=sh
# Sourced before the test command, with the kit's folder as $1.
# The hooks travel in the environment, so they reach a runner behind any script.
cd -P . || exit
export DOGFOOD_KIT="$1" DOGFOOD_WORKSPACE="$PWD" DOGFOOD_PYTHON="$1/python"
printf %s "$PWD" >"$1/workdir"
export PYTHONPATH="$1/python${PYTHONPATH:+:$PYTHONPATH}"
export NODE_OPTIONS="--require \"$1/node/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}"
# In a container there is no network to wait for.
export npm_config_update_notifier=false npm_config_fetch_retries=0
for shim in "$1"/shims/*; do
  if command -v "${shim##*/}" >/dev/null; then PATH="$shim:$PATH"; fi
done
