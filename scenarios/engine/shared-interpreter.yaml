# The host and the engine both use the bridge's interpreter. It lasts until the second of them has
# gone, whichever came first.
name: the last user finalizes Python
tags: [engine, correct, orders]
shake: none
steps:
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libpython3.so
    as: python
    flags: [now, global, nodelete]
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libbridge_${ENGINE_GIL}.so
    as: bridge
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/libengine.so
    as: engine
  - any-order:
      - - {call: bridge.bridge_acquire, equals: 0}
      - - {call: engine.engine_generator_initialize, equals: 0}
  - any-order:
      - - {call: python.Py_IsInitialized, equals: 1}
        - {call: bridge.bridge_release, equals: 0}
      - - call: engine.engine_generator_generate
          args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
          equals: x 5 mul relu
        - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - {call: python.Py_IsInitialized, equals: 0}
  - unload: engine
  - unload: bridge
variants:
  - name: simple
    env: {ENGINE_GIL: simple}
  - name: cached
    env: {ENGINE_GIL: cached}
