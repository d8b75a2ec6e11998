# The four entry points start in every order, and stop in every order. The passes stay until the
# last one has gone.
name: entry points start and stop in every order
tags: [engine, correct, orders]
shake: none
env: {ENGINE_PASS_PATH: passes/native}
steps:
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_environment_create, args: ["cpu"], equals: 0}
  - any-order:
      - - {call: engine.engine_session_initialize, equals: 0}
        - {call: engine.engine_pass_count, equals: 2}
      - - {call: engine.engine_builder_initialize, equals: 0}
        - {call: engine.engine_pass_count, equals: 2}
      - - {call: engine.engine_generator_initialize, equals: 0}
        - {call: engine.engine_pass_count, equals: 2}
      - - {call: engine.engine_compiler_initialize, equals: 0}
        - {call: engine.engine_pass_count, equals: 2}
  - {call: engine.engine_user_count, equals: 4}
  - any-order:
      - - {call: engine.engine_pass_count, equals: 2}
        - {call: engine.engine_session_finalize, equals: 0, always: true}
      - - {call: engine.engine_pass_count, equals: 2}
        - {call: engine.engine_builder_finalize, equals: 0, always: true}
      - - {call: engine.engine_pass_count, equals: 2}
        - {call: engine.engine_generator_finalize, equals: 0, always: true}
      - - {call: engine.engine_pass_count, equals: 2}
        - {call: engine.engine_compiler_finalize, equals: 0, always: true}
  - {call: engine.engine_pass_count, equals: 0}
  - unloaded: libpass_*
  - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - unload: engine
