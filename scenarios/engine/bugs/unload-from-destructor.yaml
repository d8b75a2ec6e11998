# Core's destructor closes the provider. The loader puts that off until core is unmapped, and then
# the provider's destructor calls core. It fails in every run.
name: unload-from-destructor
tags: [engine, bug]
shake: [defer, reorder, pin]
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_environment_create, args: ["cpu"], equals: 0}
  - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: unload-from-destructor}
    expect:
      kind: use-after-unload
      library: libengine.so
      symbol: kernel_registry_free
      needs: none
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
