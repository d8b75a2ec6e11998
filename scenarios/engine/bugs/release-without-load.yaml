# The builder is finalized twice, and the second time takes the generator's reference.
name: release-without-load
tags: [engine, bug]
shake: [defer, reorder, pin]
env: {ENGINE_PASS_PATH: passes/native}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_generator_initialize, equals: 0}
  - {call: engine.engine_builder_initialize, equals: 0}
  - {call: engine.engine_builder_finalize, equals: 0, always: true}
  - {call: engine.engine_builder_finalize, equals: 0, always: true}
  - call: engine.engine_generator_generate
    args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
    equals: x 5 mul neg neg relu
  - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: release-without-load}
    expect: {kind: expectation, library: libengine.so, summary: '*gave "x 2 3 add*'}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
