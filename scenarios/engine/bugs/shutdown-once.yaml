# The flag that makes Python's shutdown happen once is never rearmed, so the second cycle leaves the
# bridge loaded.
name: shutdown-once
tags: [engine, bug]
shake: none
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - repeat: 2
    steps:
      - {call: engine.engine_generator_initialize, equals: 0}
      - call: engine.engine_generator_generate
        args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
        equals: x 5 mul relu
      - {call: engine.engine_generator_finalize, equals: 0, always: true}
      - unloaded: libbridge_*
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: shutdown-once}
    expect: {kind: expectation, library: libbridge_*, step: "*cycle 2*"}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
