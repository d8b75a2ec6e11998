# Each shutdown of the provider drops its kernel registry without freeing it.
name: registry-leak
tags: [engine, bug]
shake: none
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - repeat: 10
    steps:
      - {call: engine.engine_environment_create, args: ["cpu"], equals: 0}
      - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: registry-leak}
    expect: {kind: heap-leak, library: libprovider_cpu.so}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
