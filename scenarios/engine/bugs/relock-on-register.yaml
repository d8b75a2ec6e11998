# The loader holds the registry's read lock during dlopen, and the plugin's constructor asks for the
# write lock.
name: relock-on-register
tags: [engine, bug]
shake: none
env: {ENGINE_PASS_PATH: passes/native}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_generator_initialize, equals: 0}
  - call: engine.engine_generator_generate
    args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
    equals: x 5 mul neg neg relu
  - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: relock-on-register}
    expect: {kind: deadlock, library: libengine.so, summary: "*registry_lock*"}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
