# The offline compiler, as an unmodified program.
name: offline compiler
tags: [engine, correct]
shake: [defer, reorder, pin, fail]
command:
  - ${ENGINE_DIR:-${SCENARIO_DIR}/../../build/fixtures/engine}/engine-compile
  - ${SCENARIO_DIR}/example.model
