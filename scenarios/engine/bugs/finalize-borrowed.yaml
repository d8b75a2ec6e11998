# The host started Python and still needs it, but the bridge finalizes it with its own last user.
name: finalize-borrowed
tags: [engine, bug]
shake: none
env: {PYTHONHOME: /usr}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/python/libpython3.so
    as: python
    flags: [now, global, nodelete]
  - {call: python.Py_InitializeEx, args: [0]}
  - {call: python.PyEval_SaveThread, returns: pointer, save: state}
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_generator_initialize, equals: 0}
  - call: engine.engine_generator_generate
    args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
    equals: x 5 mul relu
  - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - unload: engine
  - {call: python.Py_IsInitialized, equals: 1}
  - {call: python.PyEval_RestoreThread, args: [$state], always: true}
  - {call: python.Py_FinalizeEx, equals: 0, always: true}
variants:
  - name: bug
    env: {ENGINE_BUG: finalize-borrowed}
    expect: {kind: gil-misuse, library: libbridge_*, summary: "*finalized an interpreter*"}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
