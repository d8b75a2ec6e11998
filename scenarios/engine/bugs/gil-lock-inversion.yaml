# A Python pass counts its run under the bridge's registry lock while it still has the GIL. Another
# run takes that lock first and the GIL second.
name: gil-lock-inversion
tags: [engine, bug]
shake: [pause]
env: {ENGINE_PASS_PATH: passes/python}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_generator_initialize, equals: 0}
  - parallel:
      - - call: engine.engine_generator_generate
          args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
      - - call: engine.engine_generator_generate
          args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
  - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: gil-lock-inversion}
    expect: {kind: deadlock, library: libbridge_*, summary: "*python_registry_lock*"}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
