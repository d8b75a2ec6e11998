# python3 loads the engine, and the bridge borrows its interpreter.
name: inside python3
tags: [engine, correct]
shake: [defer, pin]
command:
  - /usr/bin/python3
  - -IS
  - ${SCENARIO_DIR}/../../fixtures/engine/python/host.py
  - ${ENGINE_DIR:-${SCENARIO_DIR}/../../build/fixtures/engine}
variants:
  - name: simple
    env: {ENGINE_GIL: simple}
  - name: cached
    env: {ENGINE_GIL: cached}
