name: libpython is initialized and finalized
description: >
  Finalizing leaves memory behind that the next initialize finds again through libpython's own
  globals. Unloading the library drops those, so an embedder should keep it loaded.
tags: [libraries, python]
define:
  - &load {load: "${LIBPYTHON:-libpython3.11.so.1.0}", as: python, flags: [global]}
  - &run
    - {call: python.Py_InitializeEx, args: [0]}
    - {call: python.PyRun_SimpleString, args: ["assert sum(range(10)) == 45"], equals: 0}
    - {call: python.Py_FinalizeEx, equals: 0, always: true}
  - &cycles
    repeat: 6
    steps: [*load, *run, unload: python]
variants:
  - name: kept loaded
    steps: [*load, *cycles, resident: python]
  - name: reloaded
    steps: [*cycles]
    expect: {kind: heap-leak, library: "libpython*"}
