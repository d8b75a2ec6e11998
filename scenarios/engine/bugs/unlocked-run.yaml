# Passes run without the shared lock, so another thread can unload them in the middle. In the
# correct engine the run comes wholly before the unload, or is refused.
name: unlocked-run
tags: [engine, bug]
shake: [pause]
env: {ENGINE_PASS_PATH: passes/native}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_generator_initialize, equals: 0}
  - parallel:
      - - call: engine.engine_generator_generate
          args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
      - - sleep: 20ms
        - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: unlocked-run}
    expect: {kind: thread-in-unloaded-library, library: libpass_*}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
