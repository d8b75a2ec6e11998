# Shutdown does not reset the flag that says the passes are loaded, so the second cycle loads
# nothing.
name: stale-loaded-flag
tags: [engine, bug]
shake: [defer, reorder, pin]
env: {ENGINE_PASS_PATH: passes/native}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - repeat: 2
    steps:
      - {call: engine.engine_generator_initialize, equals: 0}
      - call: engine.engine_generator_generate
        args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
        equals: x 5 mul neg neg relu
      - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: stale-loaded-flag}
    expect: {kind: expectation, library: libengine.so, step: "*generate*cycle 2*"}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
