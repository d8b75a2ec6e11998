# The bridge stops its native thread after it has finalized Python. The thread has usually delivered
# its last event by then.
name: late-callback
tags: [engine, bug]
shake: [pause]
env: {ENGINE_PASS_PATH: passes/python, ENGINE_GIL: simple}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_generator_initialize, equals: 0}
  - call: engine.engine_generator_generate
    args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
  - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: late-callback}
    expect: {kind: gil-misuse, library: libbridge_simple.so, summary: "*finaliz*"}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
