# Registration relies on the plugins' constructors. They do not run again when a plugin stayed
# mapped, so this passes plainly and fails when one is pinned.
name: no-reregister
tags: [engine, bug]
shake: [pin]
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
    env: {ENGINE_BUG: no-reregister}
    expect: {kind: expectation, library: libengine.so, needs: pin}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
